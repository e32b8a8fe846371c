import pytest

import pytest_retort.stats  # noqa: F401  (limits numpy's threads before a test imports it)


@pytest.fixture(autouse=True)
def _one_thread(monkeypatch):
    """Again for a later import, since each test starts from a clean environment."""
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
