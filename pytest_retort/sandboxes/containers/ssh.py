"""An engine at an ssh:// address, reached as the `docker` command does: by the user's own ssh."""

from __future__ import annotations

import atexit
import socket
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from pytest_retort.sandboxes.containers.link import in_background
from pytest_retort.trees import remove


class SshTunnel:
    """A private socket here. Each connection to it is the stdin and stdout of one ssh."""

    def __init__(self, address: str) -> None:
        parts = urlsplit(address)
        self._command = ["ssh", "-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=30"]
        for option, value in (("-l", parts.username), ("-p", parts.port)):
            self._command += [option, str(value)] if value else []
        remote = [f"--host=unix://{parts.path}"] if parts.path.strip("/") else []
        self._command += ["--", parts.hostname or "", "docker", *remote, "system", "dial-stdio"]
        # Not under TMPDIR, which may be too long for a socket's address.
        self._folder = Path(tempfile.mkdtemp(".retort", dir="/tmp"))
        atexit.register(remove, self._folder)
        self.address = f"unix://{self._folder}/engine"
        in_background(self._serve, socket.create_server(self.address[7:], family=socket.AF_UNIX))

    @property
    def complaint(self) -> str:
        return " ".join((self._folder / "log").read_text(errors="replace").split())[-500:]

    def _serve(self, listener: socket.socket) -> None:
        with listener, (self._folder / "log").open("a", buffering=1) as log:
            while True:
                with listener.accept()[0] as connection:
                    ends = connection.fileno()
                    try:
                        # In a session of its own, so that Ctrl-C does not reach it.
                        ssh = subprocess.Popen(
                            self._command,
                            stdin=ends,
                            stdout=ends,
                            stderr=log,
                            start_new_session=True,
                        )
                    except OSError as error:
                        print(error, file=log)
                    else:
                        in_background(ssh.wait)
