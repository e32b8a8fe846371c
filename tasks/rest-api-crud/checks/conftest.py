import pytest
from shelf import Shelf


@pytest.fixture(scope="session")
def shelf(http):
    return Shelf(http)
