import socket
from types import SimpleNamespace

import pytest

from pytest_retort.sandboxes.bubblewrap import Bubblewrap
from pytest_retort.values.cell import SandboxSettings
from tests.support.programs import missing, need
from tests.support.project import Project
from tests.support.servers import make_certificate, only_loopback


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    need("openssl")
    return make_certificate(tmp_path_factory.mktemp("certificate"))


@pytest.fixture
def bubblewrap():
    if problem := Bubblewrap().problem(SandboxSettings()):
        missing(problem)
    return Bubblewrap()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
def names(monkeypatch):
    """No name resolves but those put in `known`."""
    names = SimpleNamespace(known={}, asked=[])
    resolve = only_loopback(socket.getaddrinfo, names.known, names.asked)
    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return names
