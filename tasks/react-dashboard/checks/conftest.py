import pytest
from dashboard import Dashboard


@pytest.fixture
def dashboard(page):
    return Dashboard(page)
