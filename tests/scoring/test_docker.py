import shutil
import uuid

import pytest

from tests.support.docker_engine import IMAGE, WHEELS, docker_engine, docker_host  # noqa: F401
from tests.support.scoring import OWN_TEST, RIGHT, make_task, scored, verdict, work_on, write_wheel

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


@pytest.mark.slow
@pytest.mark.usefixtures("docker_engine")
def test_dependencies_are_installed_once_and_no_container_changes_them(tmp_path, monkeypatch):
    wheels = tmp_path / "wheels"
    shutil.copytree(WHEELS, wheels)
    monkeypatch.setenv("PIP_FIND_LINKS", str(wheels))
    seed = {"seed/requirements.txt": f"gear\n# {uuid.uuid4()}"}
    spoil = "import gear; print(gear.N); open(gear.__file__, 'w').write('N = 0')"
    for number in (1, 2):
        write_wheel(wheels, "gear", str(number), f"N = {number}")
        task = make_task(tmp_path / str(number), seed, dependencies="pip", image=IMAGE)
        with work_on(task, {}, sandbox="docker") as (_, workspace), workspace.open() as box:
            assert box.run(["python", "-c", spoil]).stdout == "1\n"
            assert box.run(["ls", workspace.installed / "venv/pyvenv.cfg"]).returncode == 0
            assert box.run(["touch", workspace.installed / "mark"]).returncode
