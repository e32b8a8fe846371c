"""The tests' own Docker engine. No test ever speaks to the machine's.

Import both fixtures into a conftest.py. A test that uses `docker_engine` gets the engine's client,
and an environment in which the docker sandbox uses that engine. It has these two images.
"""

import fcntl
import hashlib
import os
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support.programs import PROJECT, TOOLS

IMAGE = "retort-test:latest"
BARE_IMAGE = "retort-bare:latest"  # bash, coreutils and apt, but no Python, Node or git
SCRIPT = PROJECT / "scripts" / "docker-engine"
WHEELS = TOOLS / "docker" / "wheels"


@pytest.fixture(scope="session")
def docker_host(tmp_path_factory):
    """The engine of `scripts/docker-engine run`, or else one that this run's workers share."""
    if given := os.environ.get("RETORT_TEST_DOCKER_HOST"):
        yield given
        return
    shared = tmp_path_factory.getbasetemp()
    if shared.name.startswith("popen-"):  # an xdist worker
        shared = shared.parent
    # A socket's address must be short.
    state = Path("/tmp", f"retort-engine-{hashlib.sha256(bytes(shared)).hexdigest()[:8]}")
    turn = FileLock(shared / "engine.lock")
    with (shared / "engine.users").open("w") as users:
        with turn:
            if not state.exists():
                _start(state)
            fcntl.flock(users, fcntl.LOCK_SH)
        yield f"unix://{state}/docker.sock"
        with turn:
            if _is_last(users):
                subprocess.run([SCRIPT, "stop", state], check=True)


@pytest.fixture
def docker_engine(docker_host, monkeypatch):
    import docker

    monkeypatch.setenv("DOCKER_HOST", docker_host)
    # Its containers have no network.
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(WHEELS))
    with docker.APIClient(docker_host) as api:
        yield api


def _start(state):
    started = subprocess.run([SCRIPT, "start", state], capture_output=True, text=True)
    if started.returncode:
        pytest.skip(f"a private Docker engine cannot start here: {started.stderr.strip()}")


def _is_last(users):
    fcntl.flock(users, fcntl.LOCK_UN)
    try:
        fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    fcntl.flock(users, fcntl.LOCK_UN)
    return True
