import sys

import pytest

from pytest_retort.values.cell import SandboxSettings
from tests.support.boxes import SANDBOXES, Sleepers, box_spec
from tests.support.docker_engine import docker_engine, docker_host  # noqa: F401
from tests.support.programs import missing

DOCKER = pytest.param("docker", marks=pytest.mark.slow)


def _ready(request, name):
    if name == "docker":
        request.getfixturevalue("docker_engine")
    elif name == "bubblewrap" and sys.platform != "linux":
        pytest.skip("bubblewrap needs Linux")
    elif problem := SANDBOXES[name].problem(SandboxSettings()):
        missing(problem)
    return SANDBOXES[name]


@pytest.fixture(params=["local", "bubblewrap", DOCKER])
def sandbox(request):
    return _ready(request, request.param)


@pytest.fixture(params=["local", "portable", "bubblewrap", DOCKER])
def cleaner(request):
    """Each sandbox, and `local` once more without the means that only Linux has."""
    return _ready(request, request.param)


@pytest.fixture(params=["bubblewrap", DOCKER])
def isolating(request):
    return _ready(request, request.param)


@pytest.fixture(params=["local", "bubblewrap"])
def native(request):
    """The sandboxes that use this machine's toolchains."""
    return _ready(request, request.param)


@pytest.fixture
def bubblewrap(request):
    return _ready(request, "bubblewrap")


@pytest.fixture
def root(tmp_path):
    return tmp_path / "workspaces" / "ours"


@pytest.fixture
def box(sandbox, root):
    with sandbox.open(box_spec(root)) as box:
        yield box


@pytest.fixture
def sleepers():
    sleepers = Sleepers()
    yield sleepers
    for process in sleepers.alive():
        process.kill()
