import pytest

from tests.support.project import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture(params=[(), ("-n", "2")], ids=["serial", "xdist"])
def parallel(request):
    return request.param
