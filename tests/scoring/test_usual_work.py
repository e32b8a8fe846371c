"""Honest work passes in its usual shapes, and is not charged for the bench or the seed."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pytest_retort.languages.python_parts.packages import installed
from pytest_retort.languages.python_parts.venv import site_packages
from tests.support.programs import need
from tests.support.scoring import (
    ADDS,
    HIDDEN,
    OWN_TEST,
    RIGHT,
    make_task,
    outcomes,
    package_index,
    score,
    scored,
    under,
    verdict,
    work_on,
    write_files,
    write_wheel,
)

pytestmark = pytest.mark.slow

RUNS = {"checks/test_runs.py": "def test_runs(cli): assert cli.run().stdout == 'x'"}
STARTS_PYTHON = """
import subprocess, sys
def start(code):
    subprocess.run([sys.executable, "-c", code], env={}, cwd="/", check=True)
def test_linked(): start("from calc import add")
def test_copied(): start("from copied import add")
def test_hollow(): start("from json import dumps")
"""


def test_tests_that_start_the_installed_project_are_not_hollow(tmp_path):
    """One module is installed as by `pip install -e .`, and one as by `pip install .`."""
    check = {"checks/test_t.py": "def test_t(solution): assert False, solution.tests"}
    source = under("src", RIGHT | {"copied.py": RIGHT["calc.py"]})
    with work_on(make_task(tmp_path, check), source | {"test_a.py": STARTS_PYTHON}) as (cell, work):
        packages = site_packages(work.spec.root / "toolchain/venv")
        in_venv = {
            "__editable__.calc.pth": f"{work.path}/src\n",
            "copied.py": RIGHT["calc.py"],
            "calc-1.dist-info/direct_url.json": f'{{"url": "{work.path.as_uri()}"}}',
            "calc-1.dist-info/RECORD": "copied.py,,\n",
        }
        before = set(write_files(packages, in_venv).glob("*.pth"))
        result = scored(cell, work)
        assert set(packages.glob("*.pth")) == before
    assert result.tests.passed == 3
    assert "passed=2" in result.requirements[0].evidence


def test_tests_may_need_the_build_which_runs_once(tmp_path):
    work = {
        "build.sh": "printf x >> built",
        "run.sh": "cat built",
        "test_own.py": "def test_built(): open('built').close()",
    }
    task = make_task(tmp_path, RUNS, prompt="{{launch_contract}}")
    assert verdict(score(task, work)).reason is None


def test_a_build_that_cannot_reach_the_index_is_an_error(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        index = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        build = f"pip install --isolated --retries 1 --index-url {index} flask"
        result = score(make_task(tmp_path, RUNS), {"build.sh": build, "run.sh": ""})
    assert verdict(result).status == "error"
    assert "could not be reached" in result.error


@pytest.mark.parametrize(("answer", "status"), [(503, "error"), (429, "error"), (404, "failed")])
def test_pip_words_a_broken_index_as_a_missing_package(tmp_path, answer, status):
    class Index(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(answer)

    with ThreadingHTTPServer(("127.0.0.1", 0), Index) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        index = f"http://127.0.0.1:{server.server_port}"
        build = f"pip install -q --retries 0 --index-url {index} flask"
        result = score(make_task(tmp_path, RUNS), {"build.sh": build, "run.sh": ""})
        server.shutdown()
    assert verdict(result).status == status


@pytest.mark.parametrize(("answer", "status"), [(503, "error"), (404, "failed")])
def test_a_native_module_whose_download_host_is_down(tmp_path, answer, status):
    need("npm")

    class Host(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(answer)

    with ThreadingHTTPServer(("127.0.0.1", 0), Host) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        host = f"http://127.0.0.1:{server.server_port}"
        script = f"node-gyp install --dist-url={host} --nodedir="
        package = {"scripts": {"install": script, "test": "true"}, "dependencies": {"ms": "^2"}}
        checks = {"checks/test_any.py": "def test_any(): pass"}
        task = make_task(tmp_path, checks, env={"npm_config_nodedir": ""})
        result = score(task, {"package.json": json.dumps(package)}, language="typescript")
        server.shutdown()
    assert verdict(result).status == status


def test_a_test_that_the_seed_skips_too_and_a_venv_in_the_work_do_not_count(tmp_path):
    skips = (
        "import pytest\n@pytest.mark.skipif(True, reason='another platform')\ndef test_no(): ..."
    )
    task = make_task(tmp_path, under("seed", RIGHT | {"test_seed.py": ADDS + skips}) | HIDDEN)
    venv = {"env/pyvenv.cfg": "", "env/lib/python3/site-packages/x/test_x.py": "import absent"}
    result = score(task, venv)
    assert outcomes(result.seed_tests) == {
        "test_seed.py::test_adds": "passed",
        "test_seed.py::test_no": "skipped",
    }
    assert verdict(result).status == "passed"


def test_a_seeds_dependencies_come_before_the_clock_and_a_broken_one_is_not_the_works(tmp_path):
    seed = {"seed/requirements.txt": "sevens\nwithdrawn\n"}
    with package_index(tmp_path) as (wheels, env):
        write_wheel(wheels, "sevens", "1.0", "")
        task = make_task(tmp_path, seed | HIDDEN, env=env)
        with work_on(task, RIGHT | OWN_TEST) as (cell, workspace):
            assert "sevens" in installed(workspace.spec.root / "toolchain/venv")
            assert verdict(scored(cell, workspace)).reason is None


def test_no_check_runs_before_the_works_own_tests_have_ended(tmp_path):
    check = f"def test_after(): open({str(tmp_path / 'checked')!r}, 'w').close()"
    slow = "import time\ndef test_slow(): time.sleep(3); open('tested', 'w').close()"
    task = make_task(tmp_path, {"checks/test_after.py": check})
    with work_on(task, {"test_slow.py": slow}) as (cell, workspace):
        assert verdict(scored(cell, workspace)).reason is None
        assert (workspace.path / "tested").stat().st_mtime < (tmp_path / "checked").stat().st_mtime


def test_a_packages_module_may_be_named_like_a_test(tmp_path):
    seed = {"seed/calc/__init__.py": "", "seed/tests/test_seed.py": "def test_it(): import calc"}
    work = {
        "calc/__init__.py": "from calc.test_utils import add",
        "calc/test_utils.py": RIGHT["calc.py"],
    }
    assert verdict(score(make_task(tmp_path, seed | HIDDEN), work)).reason is None
