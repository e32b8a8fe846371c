"""Whole pytest runs of a matrix, in each sandbox."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from pytest_retort.testing import ModelServer, Shell
from tests.support.boxes import eventually, write
from tests.support.docker_engine import IMAGE
from tests.support.hermetic import real_agents
from tests.support.programs import PROJECT, need
from tests.support.project import Project

pytestmark = pytest.mark.slow

ANSWER_IS_42 = """
def test_answer(solution):
    assert (solution.path / "answer").read_text().strip() == "42"
"""
THREE_DOORS = """
def test_http(http):
    assert "Hello" in http.get("/").text

def test_page(page):
    page.goto("/")
    assert page.inner_text("h1") == "Hello"

def test_mcp(mcp):
    assert mcp.call("greet") == {"word": "Hello"}
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("RETORT_WORKSPACE_ROOT", str(tmp_path / "workspaces"))
    task = tmp_path / "project" / "riddle"
    about = {"name": "riddle", "description": "A riddle.", "prompt": "Go.", "own_tests": "optional"}
    write(task / "task.yaml", json.dumps(about))
    write(task / "checks/test_riddle.py", ANSWER_IS_42)
    write(task / "solutions/reference/python/answer", "42")
    return task.parent


def command_for(project, sandbox, **matrix):
    matrix = {"tasks": ["./riddle"], "sandbox": {"name": "docker", "image": IMAGE}, **matrix}
    write(project / "m.yaml", json.dumps(matrix))
    options = ["--retort-matrix=m.yaml", f"--retort-sandbox={sandbox.name}"]
    return [sys.executable, "-m", "pytest", *options]


def passing_rows(project, sandbox, **matrix):
    command = command_for(project, sandbox, **matrix)
    run = subprocess.run(command, cwd=project, capture_output=True, text=True, timeout=900)
    assert run.returncode == 0, run.stdout + run.stderr
    with closing(sqlite3.connect(project / ".retort/results.db")) as database:
        database.row_factory = sqlite3.Row
        rows = database.execute("select * from runs").fetchall()
    assert {(row["status"], row["sandbox"]) for row in rows} == {("passed", sandbox.name)}
    return rows


def command_agent(script):
    return {
        "factors": {"agent": "mine"},
        "agents": {"mine": {"kind": "command", "command": ["sh", "-c", script]}},
    }


def test_the_reference_solution_passes(sandbox, project):
    [row] = passing_rows(project, sandbox, tasks=["rest-api-crud"], factors={"agent": "reference"})
    assert row["requirement_coverage"] == 1 and row["test_coverage"] > 0.5


def test_an_agent_sees_no_answers_and_changes_no_cache(isolating, project, tmp_path):
    cache = Path(os.environ["RETORT_CACHE"], "languages/python")
    planted = cache / f"planted-{os.getpid()}"
    secrets = [
        project / "riddle/checks/test_riddle.py",
        project / "riddle/solutions/reference/python/answer",
        project / ".retort/results.db",
        write(project / ".env"),
        write(Path.home() / ".netrc"),
        write(tmp_path / "workspaces/another/work/answer"),
        PROJECT / "tasks/rest-api-crud/checks/test_api.py",
    ]
    script = f"""
        for file in TASK.md {" ".join(map(str, secrets))}; do
            test -r $file && echo $file
        done >seen
        ls {cache} >cached; touch {planted}
        echo 42 >answer
    """
    [row] = passing_rows(project, isolating, **command_agent(script))
    work = project / ".retort/runs" / row["id"] / "work"
    assert all(file.exists() for file in secrets)
    assert (work / "seen").read_text() == "TASK.md\n"
    assert (work / "cached").read_text() and not planted.exists()


def test_http_page_and_mcp_checks_reach_the_solution(isolating, project):
    need("chromium")
    write(project / "riddle/checks/test_riddle.py", THREE_DOORS)
    solution = project / "riddle/solutions/reference/python"
    shutil.copy(Path(__file__).with_name("three_doors.py"), solution)
    write(solution / "run.sh", "exec python three_doors.py")
    [row] = passing_rows(project, isolating, factors={"agent": "reference"})
    assert row["requirement_coverage"] == 1


def test_the_real_claude_code_and_codex_work_inside(isolating, project, monkeypatch):
    real_agents(monkeypatch, "claude", "codex")
    outside = write(Path.home() / "outside")
    in_the_cells_venv = (
        "python -c 'import sys, pytest; print(42 * (sys.prefix != sys.base_prefix))'"
    )
    script = [Shell(f"test -e {outside} || {in_the_cells_venv} > answer")]
    with ModelServer(script) as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        models = ["claude-opus-5", "gpt-5.6-terra"]
        rows = passing_rows(project, isolating, factors={"model": models})
    assert {row["agent"] for row in rows} == {"claude-code", "codex"}
    assert sum(row["output_tokens"] for row in rows) == server.served().output > 0


def test_kill_9_of_pytest_leaves_nothing(sandbox, project, sleepers, request):
    command = command_for(project, sandbox, **command_agent(f"{sleepers.daemon}; {sleepers.plain}"))
    with subprocess.Popen(command, cwd=project, start_new_session=True) as run:
        try:
            assert eventually(lambda: len(sleepers.alive()) == 2, seconds=300)
            [folder] = (project / ".retort/runs").iterdir()

            def containers():
                if sandbox.name != "docker":
                    return []
                label = {"label": f"pytest-retort.run={folder.name}"}
                return request.getfixturevalue("docker_engine").containers(all=True, filters=label)

            assert len(containers()) == (sandbox.name == "docker")
        finally:
            os.killpg(run.pid, signal.SIGKILL)
    assert eventually(lambda: not sleepers.alive() and not containers(), seconds=10)


def test_a_helper_that_the_sandbox_hides_from_a_command_is_an_error_with_its_cure(tmp_path):
    need("bwrap")
    project = Project(tmp_path / "project")
    project.write("helper.sh", "echo hello > greeting")
    project.agent('. "$HERE/helper.sh"')
    project.matrix(sandbox="bubblewrap")
    assert "mounts: [./helper.sh]" in project.run().output
    project.matrix(sandbox="bubblewrap", profile={"mounts": ["./helper.sh"]})
    project.run()
    assert project.column("status") == ["error", "passed"]


def test_a_command_that_fails_to_read_the_checks_fails_and_is_offered_no_mount(tmp_path):
    need("bwrap")
    project = Project(tmp_path / "project")
    project.agent('cat "$HERE/greet/checks/test_greet.py"')
    project.matrix(sandbox="bubblewrap")
    assert "mounts:" not in project.run().output
    assert project.column("status") == ["failed"]
