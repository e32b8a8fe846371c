"""A run counts only if the model that was asked for did the work."""

import json
import sqlite3
from contextlib import closing

import pytest

from pytest_retort.agents.costs.identity import is_another_model
from pytest_retort.reports.marks import caveats
from pytest_retort.reports.selection import Filters, load
from pytest_retort.store.database import Store
from pytest_retort.testing import Fail, Say, Shell, Subagent
from pytest_retort.testing.apis import anthropic
from pytest_retort.values.attempt import Ending, Usage
from tests.support.agent_cells import CLIS, OTHER_CLIS, scripted
from tests.support.project import Project
from tests.support.runs import add_transcript, write_run
from tests.support.suites import offline


@pytest.mark.parametrize(
    ("asked", "answered"),
    [
        ("claude-opus-5", "us.anthropic.claude-opus-5-20261001-v1:0"),
        ("claude-opus-4-5", "anthropic/claude-4.5-opus"),
        ("claude-opus-4-0", "claude-opus-4-20250514"),
        ("claude-sonnet-4-6[1m]", "claude-sonnet-4-6"),
        ("claude-opus-5", "team-opus-eu-2"),
        ("claude-opus-5", "prod-large"),
        ("claude-opus-5-fast", "gateway/claude-opus-5-fast"),
        ("smart", "claude-haiku-4-5"),
        ("gpt-5.6", "gpt-5.6-sol"),
        ("gpt-5", "gpt-5-2025-08-07"),
        ("gpt-5.6-terra", "azure/gpt-56-terra-prod"),
        ("gemini-flash-latest", "models/gemini-3.8-flash-preview-09-2026"),
        ("mlx/Qwen3.6-35B-A3B", "/models/qwen3.6-35b-a3b-Q4_K_M.gguf"),
        ("qwen3-coder", "Qwen3-Coder-30B-A3B-Instruct"),
    ],
)
def test_another_name_for_the_same_model(asked, answered):
    assert not is_another_model(asked, answered)


@pytest.mark.parametrize(
    ("asked", "answered"),
    [
        ("claude-opus-5", "claude-haiku-4-5"),
        ("claude-opus-5", "claude-opus-4-8"),
        ("claude-opus-5-6", "claude-opus-5"),
        ("claude-fable-5", "eu-opus"),
        ("claude-opus-5-fast", "claude-opus-5"),
        ("claude-opus-5", "claude-opus-5-fast"),
        ("claude-opus-5", "glm-5.1"),
        ("gpt-5.4", "gpt-5.4-mini"),
        ("gpt-5.6-sol", "gpt-5.6-luna"),
        ("gpt-4o", "gpt-4"),
        ("o3", "o4-mini"),
        ("gemini-3.1-pro-preview", "gemini-3.1-flash"),
        ("qwen3:32b", "qwen3:8b"),
        ("qwen3-coder", "gemma-3-27b-it.gguf"),
    ],
)
def test_another_model(asked, answered):
    assert is_another_model(asked, answered)


@pytest.mark.slow
@pytest.mark.parametrize("cli", [*CLIS, *OTHER_CLIS])
def test_a_subagent_may_be_answered_by_another_model(cli, monkeypatch):
    script = [Subagent([Say(answered_by="deepseek-chat")]), Say(answered_by="prod-large")]
    with scripted(monkeypatch, cli, script, env=offline()) as (run, _):
        attempt = run.run()
    assert (attempt.ending, attempt.detail) == (Ending.FINISHED, "")


@pytest.mark.slow
def test_claude_code_keeps_its_model_after_a_refusal(monkeypatch):
    usual = anthropic.typed_event

    def with_category(kind, **data):
        if data.get("delta", {}).get("stop_reason") == "refusal":
            data["delta"]["stop_details"] = {"type": "refusal", "category": "cyber"}
        return usual(kind, **data)

    monkeypatch.setattr(anthropic, "typed_event", with_category)
    script = [Shell("true"), Say(ends="refusal")]
    with scripted(monkeypatch, "claude", script, model="claude-fable-5") as (run, server):
        attempt = run.run()
    assert {request.model for request in server.requests} == {"claude-fable-5"}
    assert attempt.ending == Ending.FINISHED


@pytest.mark.slow
def test_a_run_that_leaves_fast_mode_is_stopped(monkeypatch):
    limited = Fail(429, times=1, headers={"Retry-After": "120"})
    script = [Shell("true"), limited, Shell("sleep 30"), Shell("touch late")]
    with scripted(monkeypatch, "claude", script, model="opus-5-fast") as (run, server):
        attempt = run.run()
    assert attempt.ending == Ending.BROKEN
    assert attempt.detail == "claude-opus-5 answered in place of claude-opus-5-fast"
    assert len(server.replies()) == 2


NO_TURNS = {"type": "result", "session_id": "s", "num_turns": 0, "modelUsage": {}}


@pytest.mark.slow
@pytest.mark.parametrize("cli", [*CLIS, *OTHER_CLIS])
@pytest.mark.parametrize(
    "body",
    ["echo no settings >&2", f"echo '{json.dumps(NO_TURNS)}'", "sleep 600"],
    ids=["silent", "no turns", "hangs"],
)
def test_a_cli_that_gets_no_reply_is_an_error(cli, body, monkeypatch, tmp_path):
    program = tmp_path / "cli"
    program.write_text(f'#!/bin/sh\n[ "$1" = --version ] && exit\n{body}\n')
    program.chmod(0o755)
    settings = {"options": {"bin": str(program)}, "limits": {"stall_minutes": 0.005}}
    monkeypatch.setattr("pytest_retort.agents.driving.invocation.ASKING_SECONDS", 0)
    with scripted(monkeypatch, cli, [], **settings) as (run, _):
        attempt = run.run()
    assert attempt.ending == Ending.BROKEN
    assert "never got a reply" in attempt.detail


OPUS, HAIKU = "claude-opus-5", "claude-haiku-4-5"


def stored(results, replies, **usage):
    """A pass as release 1 recorded it. Each reply is a model, and the subagent that got it."""
    models = tuple(dict.fromkeys(model for model, _ in replies))
    usage = Usage(models=models, **{"turns": len(replies), **usage})
    folder = write_run(results, usage=usage, model=OPUS, agent_kind="claude-code")
    events = [
        {"type": "assistant", "session_id": "s", "parent_tool_use_id": subagent}
        | {"message": {"id": str(number), "model": model}}
        for number, (model, subagent) in enumerate(replies)
    ]
    folder.log.write_text("".join(f"{json.dumps(event)}\n" for event in events))
    return folder


@pytest.mark.parametrize(
    ("replies", "status", "answered"),
    [
        ([(HAIKU, None)], "error", HAIKU),
        ([(OPUS, None), (HAIKU, None)], "error", HAIKU),
        ([(OPUS, None), (HAIKU, "sub")], "passed", OPUS),
        ([(HAIKU, "sub"), (OPUS, None)], "passed", OPUS),
        ([], "error", None),
    ],
)
def test_the_rule_holds_for_stored_runs(tmp_path, replies, status, answered):
    stored(tmp_path, replies)
    selection = load(tmp_path, Filters())
    [run] = selection.runs
    assert (run.status, run.answered_model) == (status, answered)
    assert run.ending == ("broken" if status == "error" else "finished")  # so a resume runs it
    note = f"{HAIKU} answered in place of {OPUS} in 1 run, not counted."
    assert (note in caveats(selection.results)) == (answered == HAIKU)


def test_replies_that_came_with_no_usage_still_count(tmp_path):
    add_transcript(stored(tmp_path, [], turns=None), "Done.")
    assert [run.status for run in load(tmp_path, Filters()).runs] == ["passed"]


def test_a_row_that_release_1_wrote_is_read_again(tmp_path):
    record = stored(tmp_path, [(HAIKU, None)]).record.stat()
    Store(tmp_path).close()
    stamp = f"{record.st_ino}:{record.st_mtime_ns}:{record.st_size}:1"
    with closing(sqlite3.connect(tmp_path / "results.db")) as database, database:
        database.execute("UPDATE scores SET status = 'passed'")
        database.execute("UPDATE launches SET stamp = ?", [stamp])
    assert [run.status for run in load(tmp_path, Filters()).runs] == ["error"]


SWAPPED = """
    from pytest_retort import Agent, Attempt, Usage

    class Swapped(Agent):
        name = "swapped"

        def run(self, job):
            (job.workspace.path / "greeting").write_text("hello")
            return Attempt(usage=Usage(turns=1, models=("claude-haiku-4-5",)))

    def pytest_retort_agents():
        return [Swapped()]
"""


@pytest.mark.slow
def test_the_summary_names_what_answered_a_plugins_agent(tmp_path):
    project = Project(tmp_path / "project")
    project.add_to_conftest(SWAPPED)
    project.matrix(factors={"agent": "swapped", "model": OPUS})
    result = project.run()
    assert project.column("status") == ["error"]
    assert result.code == 1
    assert f"{HAIKU} answered in place of {OPUS} in 1 run" in result.output
