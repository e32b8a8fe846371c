"""A box whose programs are started by the supervisor in `inside/supervisor.py`."""

from __future__ import annotations

import errno
import io
import json
import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from pytest_retort.errors import BenchError, MissingProgram
from pytest_retort.process import ends_within, started_program
from pytest_retort.sandboxes.protocol import Box, Process

SUPERVISOR = Path(__file__).resolve().parents[1] / "inside" / "supervisor.py"
PYTHON = f"python{sys.version_info.major}.{sys.version_info.minor}{sys.abiflags}"
INTERPRETER = Path(sys.base_exec_prefix, "bin", PYTHON).resolve()  # never a venv's
INTERPRETER_OPTIONS = ("-I", "-S", "-B", "-X", "utf8")
ANSWER_SECONDS = 60
CLOSING_GRACE = 2
MOST_FDS = 32  # in one reply
LOST = "The sandbox ended before its work was done: its supervisor was killed."


class Pipe(io.FileIO):
    """Closed by its last user, so that closing a box never pulls it from under a reader."""

    def __del__(self) -> None:
        self.close()


class SupervisedProcess(Process):
    def __init__(self, channel: socket.socket, stdin: Pipe, stdout: Pipe, stderr: Pipe) -> None:
        self.stdin, self.stdout, self.stderr = stdin, stdout, stderr
        self._channel = channel
        self._sending = threading.Lock()
        self._returncode: int | None = None
        self._stopping = False
        self._ended = threading.Event()
        self.gone = threading.Event()  # with all that it started
        threading.Thread(target=self._listen, daemon=True).start()

    def wait(self, timeout: float | None = None) -> int | None:
        if not self._ended.wait(timeout):
            return None
        if self._returncode is None and not self._stopping:
            raise BenchError(LOST)
        return -signal.SIGKILL if self._returncode is None else self._returncode

    def signal(self, number: int) -> None:
        self._send(signal=number)

    def stop(self, grace: float = 5) -> None:
        self.ask_to_stop(grace)
        self.gone.wait(grace + 10)

    def ask_to_stop(self, grace: float) -> None:
        self._stopping = True
        self._send(grace=grace)

    def _send(self, **order: float) -> None:
        with self._sending, suppress(OSError):
            self._channel.sendall(json.dumps(order).encode() + b"\n")

    def _listen(self) -> None:
        with suppress(OSError, ValueError), self._channel.makefile("rb") as lines:
            for line in lines:
                self._returncode = int(json.loads(line)["returncode"])
                self._ended.set()
        with self._sending:
            self._channel.close()
        self._ended.set()
        self.gone.set()


class SupervisedBox(Box):
    """It shares this machine's network. `resources` is closed last, and ends the supervisor."""

    def __init__(
        self, control: socket.socket, resources: ExitStack, *, cwd: Path, env: Mapping[str, str]
    ) -> None:
        self._control, self._resources = control, resources
        self._cwd, self._env = cwd, env
        self._lock = threading.RLock()
        self._processes: list[SupervisedProcess] = []
        self._closed = False

    def start(
        self, args: Sequence[str], *, cwd: Path | None = None, env: Mapping[str, str] | None = None
    ) -> Process:
        folder = str(self._cwd / (cwd or ""))
        request = {
            "do": "start",
            "args": [str(arg) for arg in args],
            "cwd": folder,
            "env": {**self._env, "PWD": folder, **(env or {})},
        }
        (their_in, stdin), (stdout, their_out), (stderr, their_err) = pipe(), pipe(), pipe()
        with their_in, their_out, their_err, self._lock:
            theirs = [their_in.fileno(), their_out.fileno(), their_err.fileno()]
            channel, reply, _ = self._request(request, theirs)
            if "error" in reply:
                channel.close()
                raise refusal(str(args[0]), folder, reply)
            process = SupervisedProcess(channel, stdin, stdout, stderr)
            self._processes = [each for each in self._processes if not each.gone.is_set()]
            self._processes.append(process)
        return process

    def which(self, program: str) -> str | None:
        reply, _ = self.ask(do="which", name=program, path=self._env["PATH"])
        return reply.get("file")

    def reach(self, port: int) -> int:
        return port

    def expose(self, port: int) -> None:
        return None

    def close(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._closed = True
        with self._resources, self._control:
            for process in self._processes:
                process.ask_to_stop(CLOSING_GRACE)
            for process in self._processes:
                process.gone.wait(CLOSING_GRACE + 3)

    def ask(self, **request: object) -> tuple[dict[str, Any], list[int]]:
        """The supervisor's reply, and the file descriptors that came with it."""
        channel, reply, fds = self._request(request, [])
        channel.close()
        return reply, fds

    def _request(
        self, request: Mapping[str, object], fds: list[int]
    ) -> tuple[socket.socket, dict[str, Any], list[int]]:
        channel, theirs = socket.socketpair()
        try:
            channel.settimeout(ANSWER_SECONDS)
            with theirs, self._lock:
                if self._closed:
                    raise BenchError("The sandbox is closed.")
                socket.send_fds(self._control, [b"."], [theirs.fileno(), *fds])
                self._control.recv(1)  # macOS drops a socket that is closed while in flight
            with suppress(BrokenPipeError):  # a refusal can come before the request is read
                channel.sendall(json.dumps(request).encode() + b"\n")
            reply, received = read_reply(channel)
        except BaseException as error:
            channel.close()
            if isinstance(error, OSError):
                raise BenchError(f"{LOST} ({error})") from error
            raise
        channel.settimeout(None)
        return channel, reply, received


def pipe() -> tuple[Pipe, Pipe]:
    reader, writer = os.pipe()
    return Pipe(reader, "rb"), Pipe(writer, "wb")


def read_reply(channel: socket.socket) -> tuple[dict[str, Any], list[int]]:
    """One line and not a byte more: a quick program's exit code may follow at once."""
    line, fds = b"", []
    while not line.endswith(b"\n"):
        byte, more, _, _ = socket.recv_fds(channel, 1, MOST_FDS)
        if not byte:
            raise ConnectionError("no reply")
        line += byte
        fds += more
    for fd in fds:
        os.set_inheritable(fd, False)
    return json.loads(line), fds


def refusal(program: str, folder: str, reply: Mapping[str, Any]) -> BenchError:
    if reply["about"] == folder:
        return BenchError(f"{program} cannot start in {folder}: {reply['error']}.")
    problem = f"{program} cannot be run in the sandbox: {reply['error']}."
    if reply["errno"] in (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ENOEXEC):
        return MissingProgram(problem)
    return BenchError(problem)


def has_started(control: socket.socket) -> bool:
    """Wait for the supervisor's first byte."""
    control.settimeout(ANSWER_SECONDS)
    try:
        return bool(control.recv(1))
    except OSError:
        return False


@contextmanager
def child_supervisor(
    wrapper: Sequence[str] = (), *, linux_means: bool = True, pass_fds: Sequence[int] = ()
) -> Iterator[socket.socket]:
    """The control socket of a supervisor that is our own child, started through `wrapper`."""
    means = "linux" if linux_means else "portable"
    args = [*wrapper, str(INTERPRETER), *INTERPRETER_OPTIONS, str(SUPERVISOR), means]
    env = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
    with ExitStack() as stack:
        log = stack.enter_context(tempfile.TemporaryFile())
        control, theirs = socket.socketpair()
        stack.enter_context(control)
        with theirs:
            child = stack.enter_context(
                started_program(
                    args,
                    cwd=Path("/"),
                    env=env,
                    stdin=theirs.fileno(),
                    stderr=log,
                    pass_fds=pass_fds,
                )
            )
        stack.callback(ends_within, child, 10)
        stack.callback(control.close)
        if not has_started(control):
            log.seek(0)
            raise BenchError(
                f"The sandbox did not start: {log.read().decode(errors='replace').strip()}"
            )
        yield control
