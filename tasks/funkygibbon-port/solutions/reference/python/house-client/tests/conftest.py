import pytest
from houseclient.graph import Graph
from houseclient.store import Store
from houseclient.versions import Versions


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


@pytest.fixture
def graph(store):
    return Graph(store, Versions("alice"))


@pytest.fixture
def add(graph):
    def create(entity_type, name):
        return graph.create_entity(entity_type, name, {})["entity"]["id"]

    return create
