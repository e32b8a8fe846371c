import os
import subprocess

import pytest

from tests.support.disks import SmallDisk
from tests.support.programs import missing
from tests.support.project import Project
from tests.support.sshd import remote  # noqa: F401


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture(params=[(), ("-n", "2")], ids=["serial", "xdist"])
def parallel(request):
    return request.param


@pytest.fixture
def small_disk():
    """Mounts one on a folder."""
    if os.geteuid() != 0 or subprocess.run(["unshare", "-m", "true"]).returncode:
        missing("this needs root, to mount a small disk")
    disks = []
    yield lambda folder: disks.append(SmallDisk(folder)) or disks[-1]
    for disk in disks:
        disk.unmount()
