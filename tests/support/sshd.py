"""The fixture `remote`: workers behind a real sshd, which cannot see the controller's folders."""

import os
import socket
import subprocess
import sys

import pytest

from pytest_retort.sandboxes.host.environment import network_settings
from tests.support.programs import TOOLS, missing, need

SSHD = TOOLS / "sshd"
# In a mount namespace of its own: its user and /run/sshd exist, and the project does not.
START = """
set -e
mount -t tmpfs tmpfs /run && mkdir /run/sshd
mount --bind {keys}/passwd /etc/passwd
mount -t tmpfs tmpfs {project}
exec {sshd}/usr/sbin/sshd -D -e -f {keys}/sshd_config
"""
SERVER = """
ListenAddress 127.0.0.1:{port}
HostKey {keys}/key
AuthorizedKeysFile {keys}/key.pub
PidFile none
StrictModes no
UsePAM no
SetEnv HOME={home} PATH={PATH} \
    RETORT_CACHE={RETORT_CACHE} RETORT_WORKSPACE_ROOT={keys}/workspaces {passed}
"""
CLIENT = """
Host worker
    HostName 127.0.0.1
    Port {port}
    IdentityFile {keys}/key
    IdentitiesOnly yes
    UserKnownHostsFile {keys}/known_hosts
    StrictHostKeyChecking no
    LogLevel ERROR
"""


@pytest.fixture
def remote(project, tmp_path):
    """pytest's arguments for two remote workers."""
    need("ssh", "ssh-keygen", "unshare")
    if not (SSHD / "usr/sbin/sshd").exists() or os.geteuid() != 0:
        missing("this needs root, and scripts/install-sshd")
    keys = tmp_path / "ssh"
    keys.mkdir()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    home = os.environ["HOME"]
    names = {**os.environ, "keys": keys, "port": port, "home": home}
    passed = {**network_settings(), "DOCKER_HOST": os.environ.get("DOCKER_HOST", "")}
    names["passed"] = " ".join(f'"{name}={value}"' for name, value in passed.items())
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / "key"], check=True)
    (keys / "passwd").write_text(
        f"root:*:0:0::{home}:/bin/sh\nsshd:*:101:65534::/run/sshd:/bin/false\n"
    )
    (keys / "sshd_config").write_text(SERVER.format(**names))
    (keys / "ssh_config").write_text(CLIENT.format(**names))
    libraries = os.pathsep.join(str(file.parent) for file in SSHD.rglob("libwrap.so.0"))
    server = subprocess.Popen(
        ["unshare", "-m", "sh", "-c", START.format(keys=keys, project=project.path, sshd=SSHD)],
        env={**os.environ, "LD_LIBRARY_PATH": libraries},
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        assert "listening" in server.stderr.readline()
        ssh = f"ssh=worker//ssh_config={keys}/ssh_config"
        yield ["-d", "--tx", f"2*{ssh}//python={sys.executable}//chdir={keys}/there"]
    finally:
        server.terminate()
        server.communicate()
