"""A check that changes anything gets a sync server and a client of its own."""

from contextlib import closing, contextmanager

import pytest
from house.client import Client
from house.graph import id_of
from house.server import SyncServer


@contextmanager
def serving(solution):
    with closing(SyncServer()) as server:
        solution.expose(server.port)
        yield server


@contextmanager
def in_sync(mcp, server):
    client = Client(mcp, server)
    with client.mcp:
        client.eventually("the server's graph", lambda: client.knows(id_of("hub"), named="Hub"))
        yield client


@pytest.fixture
def server(solution):
    with serving(solution) as server:
        yield server


@pytest.fixture
def client(mcp, server):
    with in_sync(mcp, server) as client:
        yield client


@pytest.fixture(scope="module")
def reader(solution, mcp):
    """One client for all of a file's checks that only read."""
    with serving(solution) as server, in_sync(mcp, server) as client:
        yield client
