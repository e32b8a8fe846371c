"""From a matrix file to verdicts, rows, folders and JUnit."""

import json
import re
from datetime import datetime

import pytest

from tests.support.project import is_alive

pytestmark = pytest.mark.slow

BY_MOOD = """
case $RETORT_FACTOR_MOOD in
  good) spend 1.5; solve;;
  wrong) spend 0.25; echo goodbye > greeting;;
  down) exit 75;;
esac
"""


def test_each_outcome_reaches_pytest_the_store_and_junit(project, parallel):
    project.agent(BY_MOOD)
    project.matrix(factors={"mood": ["good", "wrong", "down"]}, retries=0)
    result = project.run(*parallel)

    assert result.code == 1
    assert project.cases() == {
        "greet[agent=mine,mood=good,rep=1]": "passed",
        "greet[agent=mine,mood=wrong,rep=1]": "failure",
        "greet[agent=mine,mood=down,rep=1]": "error",
    }
    assert set(project.column("status", "cost_usd")) == {
        ("passed", 1.5),
        ("failed", 0.25),
        ("error", None),
    }
    assert "Total spend: $1.75 in 3 launches; 1 cost unknown." in result.output
    assert re.search(r"^passed  greet\[\S+good\S+  [\d.]+ m?s  \$1\.50$", result.output, re.M)
    assert result.output.count("does not isolate") == 1
    assert {case.get("classname") for case in project.junit()} == {"m.greet"}
    good = next(case for case in project.junit() if "good" in case.get("name"))
    properties = {each.get("name"): each.get("value") for each in good.iter("property")}
    assert properties.items() >= {"mood": "good", "cost_usd": "1.5", "tokens": "10"}.items()
    assert [path.name for path in project.workspaces.iterdir()] == ["ports"]


def test_a_failure_reads_like_a_review(project):
    project.agent("echo goodbye > greeting")
    output = project.run().output
    (run_id,) = project.column("id")
    folder = project.path / ".retort" / "runs" / run_id

    assert "test_greets is not met" in output
    assert re.search(r"goodbye.*hello|hello.*goodbye", output, re.S)
    assert f"log:  {folder / 'agent.log'}" in output
    assert "Traceback" not in output and "pytest_retort/" not in output
    assert (folder / "work" / "greeting").read_text() == "goodbye\n"
    assert json.loads((folder / "trajectory.json").read_text())["steps"]


def test_work_is_judged_whatever_the_exit_code_and_output(project):
    project.agent(r"printf '\033[31m\000\377<x>]]>'; solve; exit 3")
    assert project.run().code == 0
    assert list(project.cases().values()) == ["passed"]


def test_a_limit_fails_even_right_work_and_nothing_outlives_the_cell(project):
    project.agent(
        """solve; (setsid sh -c 'echo $$ > "$0/pid"; exec sleep 600' "$HERE" &); sleep 600"""
    )
    project.matrix(limits={"timeout_minutes": 0.03})
    project.run()
    assert project.column("status", "ending") == [("failed", "time_limit")]
    started, finished = map(datetime.fromisoformat, project.column("started_at", "finished_at")[0])
    assert (finished - started).total_seconds() >= 1.8
    assert not is_alive(int((project.path / "pid").read_text()))


def test_no_secret_reaches_the_results(project, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "s3cret-t0ken-value")
    monkeypatch.setenv("UNRELATED", "not-passed-on")
    project.agent('env; echo "$TOKEN" > greeting')
    project.matrix(profile={"env": {"TOKEN": "${MY_TOKEN}"}})
    output = project.run().output
    files = [file for file in (project.path / ".retort").rglob("*") if file.is_file()]
    kept = b"".join(file.read_bytes() for file in [*files, project.path / "out.xml"])

    assert b"TOKEN=[redacted]" in kept
    for text in ("s3cret-t0ken-value", "not-passed-on", "dummy-anthropic-key"):
        assert text.encode() not in kept and text not in output


def test_a_missing_agent_is_an_error_or_with_the_flag_a_skip(project):
    project.matrix(profile={"command": "no-such-agent-program"})
    assert project.run("--retort-skip-missing").code == 0
    assert list(project.cases().values()) == ["skipped"]
    assert project.rows() == []

    assert "no-such-agent-program" in project.run().output
    assert list(project.cases().values()) == ["error"]
    assert project.column("status", "cost_usd") == [("error", None)]


def test_a_missing_toolchain_or_source_starts_no_agent(project):
    conftest = project.path / "conftest.py"
    conftest.write_text(conftest.read_text().replace('"echo"', '"no-such-compiler"'))
    assert "needs `no-such-compiler`" in project.run().output

    task = project.path / "greet" / "task.yaml"
    task.write_text(task.read_text() + f"seed: {{repo: {project.path}/gone, commit: {'a' * 40}}}\n")
    project.run("--retort-skip-missing")
    assert project.column("status") == ["error", "error"]
    assert project.started() == []


def test_overridden_fixtures_count_and_the_hook_gets_every_row(project, parallel):
    project.agent("spend 2; cp hint greeting")
    project.matrix(factors={"mood": ["plain", "breaks"]})
    project.add_to_conftest("""
        @pytest.fixture
        def retort_workspace(retort_workspace):
            (retort_workspace.path / "hint").write_text("hello")
            return retort_workspace

        @pytest.fixture
        def retort_score(retort_cell, retort_score):
            if retort_cell.factors["mood"] == "breaks":
                raise ValueError("my own bug")
            return retort_score

        def pytest_retort_record(run):
            with open("recorded", "a") as file:
                print(run.status, run.cost_usd, run.folder.is_dir(), run.reason, file=file)
    """)
    project.run(*parallel)
    assert sorted((project.path / "recorded").read_text().splitlines()) == [
        "error 2.0 True ValueError: my own bug",
        "passed 2.0 True None",
    ]


def test_a_skip_marker_buys_nothing_and_a_broken_hook_loses_nothing(project):
    project.matrix(factors={"mood": ["a", "b", "c"]})
    project.add_to_conftest("""
        def pytest_collection_modifyitems(items):
            items[0].add_marker(pytest.mark.skip("not today"))

        def pytest_retort_record(run):
            raise OSError("dashboard is down")
    """)
    result = project.run()
    assert project.started() == ["b 1 1", "c 1 1"]
    assert project.column("status") == ["passed", "passed"]
    assert result.code == 1 and "dashboard is down" in result.output


def test_exitfirst_buys_nothing_after_the_failure(project):
    project.agent("true")
    project.matrix(replicates=4)
    project.run("-x")
    project.run("-x", "-n", "1")
    assert project.started() == ["any 1 1"] * 2


def test_two_sessions_at_once_both_land(project):
    project.matrix(replicates=2)
    sessions = [project.start(), project.start()]
    assert [project.finish(session).code for session in sessions] == [0, 0]
    assert len(project.rows()) == 4 and len(set(project.column("session"))) == 2


def test_a_foreign_database_is_refused_untouched(project):
    database = project.write(".retort/results.db", "my notes, not a database")
    assert project.run().code == pytest.ExitCode.USAGE_ERROR
    assert database.read_text() == "my notes, not a database"
    assert project.started() == []


def test_a_long_cell_gives_signs_of_life_and_shows_in_status(project):
    project.agent('spend 3; while [ ! -e "$HERE/go" ]; do sleep 0.1; done; solve')
    project.matrix(replicates=2)
    session = project.start("--retort-heartbeat=0.2")
    assert any("still working" in line and "$3.00 so far" in line for line in session.stdout)
    status = json.loads(project.retort("status", "--format", "json").output)
    project.write("go", "")
    project.finish(session)

    wanted = {"state": "running", "done": 0, "running": 1, "waiting": 1, "spent_usd": 3}
    assert status["sessions"][0].items() >= wanted.items()
    assert "2 passed" in project.retort("status", "--watch").output


def test_kept_workspaces_are_one_commit_with_nothing_hidden(project):
    project.agent("git log --oneline > log; git status --short > status; solve")
    project.run("--retort-keep-workspaces")
    work = project.workspaces / project.column("id")[0] / "work"
    assert {path.name for path in work.iterdir()} == {
        ".git",
        "TASK.md",
        "greeting",
        "log",
        "status",
    }
    assert len((work / "log").read_text().splitlines()) == 1
    assert "TASK.md" not in (work / "status").read_text()


def test_a_failure_tells_of_an_agent_that_crashed(project):
    project.agent("echo 'out of memory' >&2; exit 3")
    assert "The agent exited with code 3." in project.run().output
