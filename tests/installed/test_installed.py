"""The package as users get it: from a wheel or a git URL, on old and new Pythons and pytests."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.hermetic import OUTER_HOME
from tests.support.programs import PROJECT, TOOLS
from tests.support.project import Project

pytestmark = pytest.mark.slow

NEIGHBOURS = [f"pytest-{name}" for name in ("cov", "html", "randomly", "rerunfailures", "timeout")]
PLUGINS = "--cov=. --timeout=1 --reruns=2 --html=report.html"


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pythons():
    """This machine's supported Pythons, oldest first."""
    found = {sys.version_info[1]: Path(sys.executable)}
    for folder in (
        Path("/usr/bin"),
        TOOLS / "python" / "bin",
        *OUTER_HOME.glob(".pyenv/versions/*/bin"),
    ):
        for program in folder.glob("python3.*"):
            if minor := re.fullmatch(r"python3\.(1[1-9])", program.name):
                found.setdefault(int(minor[1]), program)
    return [found[minor] for minor in sorted(found)]


def copy_of_the_source(folder):
    ignored = shutil.ignore_patterns("__pycache__")
    for name in ("pytest_retort", "tasks"):
        shutil.copytree(PROJECT / name, folder / name, ignore=ignored)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(PROJECT / name, folder)
    return folder


@pytest.fixture(scope="module", params=["wheel-oldest", "git-newest"])
def installed(request, tmp_path_factory):
    """The `bin` of a new venv."""
    folder = tmp_path_factory.mktemp("installed")
    source = copy_of_the_source(folder / "source")
    if request.param == "wheel-oldest":
        run("uv", "build", "--wheel", "--python", sys.executable, cwd=source)
        python, packages = pythons()[0], [*source.glob("dist/*.whl"), "pytest==8.4.*"]
    else:
        identity = ("-c", "user.name=test", "-c", "user.email=test@localhost")
        for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Copy"]):
            run("git", *arguments, cwd=source)
        python, packages = pythons()[-1], [f"git+{source.as_uri()}"]
    run("uv", "venv", "--python", python, folder / "venv")
    run("uv", "pip", "install", "--python", folder / "venv/bin/python", *packages, *NEIGHBOURS)
    shutil.rmtree(source)
    return folder / "venv" / "bin"


def test_it_runs_a_bundled_task_in_an_empty_folder(installed, tmp_path):
    (tmp_path / "m.yaml").write_text("tasks: [rest-api-crud]\nfactors: {agent: reference}\n")
    assert "1 passed" in run(installed / "pytest", "--retort-matrix=m.yaml", cwd=tmp_path)
    assert "rest-api-crud" in run(installed / "retort", "report", "--format=html", cwd=tmp_path)
    assert len(list(installed.parent.glob("lib/*/site-packages/pytest_retort/py.typed"))) == 1


@pytest.mark.parametrize("parallel", [(), ("-n", "2")], ids=["serial", "xdist"])
def test_other_plugins_neither_buy_runs_nor_reach_the_scoring(installed, tmp_path, parallel):
    project = Project(tmp_path / "project", installed / "python")
    project.write(
        "pytest.ini",
        f"""
        [pytest]
        testpaths = tests
        addopts = --strict-markers --strict-config -W error --my-option {PLUGINS}
        """,
    )
    project.write(
        "tests/conftest.py",
        """
        import pytest

        def pytest_addoption(parser):
            parser.addoption("--my-option", action="store_true")

        @pytest.fixture(autouse=True)
        def only_for_my_tests():
            raise AssertionError
        """,
    )
    project.write("tests/test_mine.py", "def test_mine(): pass")
    project.agent("sleep 1.5; env | grep -E '^(PYTEST|COV)' || [ $RETORT_REPLICATE = 2 ] || solve")
    project.matrix(replicates=2)
    result = project.run(*parallel)

    assert sorted(project.started()) == ["any 1 1", "any 2 1"]
    assert sorted(project.cases().values()) == ["failure", "passed"]
    assert result.code == 1 and "Traceback" not in result.output
    assert "rep=1" in (project.path / "report.html").read_text()
    assert project.run(*parallel, "-k", "rep=1", "--cov-fail-under=100").code == 0
