"""Workers behind a real sshd, which cannot see the controller's folders."""

import os
import socket
import subprocess
import sys

import pytest

from tests.support.programs import TOOLS, missing, need
from tests.support.project import wait_until

pytestmark = pytest.mark.slow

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
SetEnv HOME={home} PATH={PATH} RETORT_CACHE={RETORT_CACHE} RETORT_WORKSPACE_ROOT={keys}/workspaces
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


def test_files_reach_the_workers_and_results_come_back(project, remote, tmp_path):
    project.write("prompts/polite.md", "Mind your manners.")
    project.agent("""
        spend 1
        [ -e "$HERE/m.yaml" ] && exit 0
        grep -q manners && [ -e first-try ] && solve
        touch first-try
    """)
    project.matrix(factors={"prompt": "polite"}, replicates=3, attempts=2)
    first = project.run(*remote, "m.yaml::greet[agent=mine,prompt=polite,rep=1]")
    assert first.code == 0
    assert project.column("status") == ["failed", "passed"]
    run = project.path / ".retort" / "runs" / project.column("id")[-1]
    assert (run / "work" / "greeting").read_text() == "hello\n"
    assert not list((tmp_path / "ssh" / "there").glob("retort-results-*/runs/*"))

    project.run(*remote, "--junitxml", "out.xml", "--retort-resume", "--retort-budget=2")
    assert sorted(project.cases().values()) == ["passed", "skipped", "skipped"]


def test_work_left_on_a_worker_by_a_killed_controller_is_not_bought_again(
    project, remote, tmp_path
):
    marker = tmp_path / "scoring"
    project.write(
        "greet/checks/test_greet.py",
        f"""
        import pathlib, time

        def test_greets(solution):
            if not pathlib.Path({str(marker)!r}).exists():
                pathlib.Path({str(marker)!r}).touch()
                time.sleep(600)
            assert (solution.path / "greeting").exists()
        """,
    )
    session = project.start(*remote)
    wait_until(marker.exists)
    session.kill()
    project.finish(session)

    assert project.run(*remote, "--retort-resume").code == 0
    assert project.column("status", "launch") == [("passed", 1)]
