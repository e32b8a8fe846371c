import os
import re
import shutil
from pathlib import Path

import pytest
import yaml

from tests.support.programs import PROJECT, missing, need
from tests.support.scoring import make_task, met, scored, work_on

pytestmark = pytest.mark.slow

CREATES_A_TABLE = """
import os, subprocess
def test_creates_the_table():
    subprocess.run(["psql", os.environ["DATABASE_URL"], "-c", "create table books ()"], check=True)
"""


def test_each_run_gets_a_fresh_postgresql(tmp_path):
    """The agent, its tests and the hidden tests each create one table, which works only once."""
    need("psql")
    if not shutil.which("initdb") and not any(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        missing("PostgreSQL is not installed")
    example = re.search(
        r"```yaml\n(services:.*?)```", (PROJECT / "docs/tasks.md").read_text(), re.S
    )
    settings = yaml.safe_load(example[1])
    task = make_task(tmp_path, {"hidden-tests/test_db.py": CREATES_A_TABLE}, **settings)
    # In bubblewrap, root cannot become another user.
    sandbox = "auto" if os.geteuid() else "local"
    with work_on(task, {"test_own.py": CREATES_A_TABLE}, sandbox=sandbox) as (cell, workspace):
        with workspace.open() as box:
            runs = [box.run(["python", "-m", "pytest"]).returncode for _ in range(2)]
        result = scored(cell, workspace)
    assert runs == [0, 1]
    assert (result.tests.passed, met(result)) == (1, {"test_db.py::test_creates_the_table": True})


def test_a_failed_requirement_is_decided_with_new_services(tmp_path):
    """The service notes its DATA_DIR, and each check needs that to be empty."""
    service = {"command": 'echo "$DATA_DIR" > "$HOME/data"; sleep 60', "ready": "sleep 0.2"}
    fills = 'solution.run("""mkdir "$(cat ~/data)/table" """).returncode'
    checks = "".join(f"def test_{name}(solution): assert {fills} == 0\n" for name in "ab")
    task = make_task(tmp_path, {"checks/test_it.py": checks}, services={"db": service})
    with work_on(task, {}) as (cell, workspace):
        assert all(met(scored(cell, workspace)).values())


def test_a_service_that_does_not_start_is_an_error(tmp_path):
    services = {"db": {"command": "echo no licence; exit 3", "ready": "false"}}
    with work_on(make_task(tmp_path, {}, services=services), {}) as (cell, workspace):
        assert "db exited with code 3: no licence" in scored(cell, workspace).error
