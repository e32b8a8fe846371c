import pytest

from tests.support.docker_engine import IMAGE, docker_engine, docker_host  # noqa: F401
from tests.support.scoring import OWN_TEST, RIGHT, make_task, scored, verdict, work_on

USES_THE_IMAGE = """
import os, sys, calc
def test_python_is_the_images():
    assert os.path.exists("/.dockerenv") and sys.base_prefix == "/usr"
"""


@pytest.mark.slow
@pytest.mark.usefixtures("docker_engine")
def test_python_is_scored_with_the_images_own_interpreter(tmp_path):
    task = make_task(tmp_path, {"hidden-tests/test_image.py": USES_THE_IMAGE}, image=IMAGE)
    with work_on(task, RIGHT | OWN_TEST, sandbox="docker") as (cell, workspace):
        result = scored(cell, workspace)
    assert (verdict(result).status, result.tests.coverage) == ("passed", 1), result
