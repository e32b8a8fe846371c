"""Gemini, opencode, Hermes and omp beyond the conformance suite. Each start takes seconds."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_retort.agents.driving import limits
from pytest_retort.agents.logs.saved import read_log
from pytest_retort.running.registry import load_registry
from pytest_retort.testing import Call, Fail, Say, Shell, Write
from pytest_retort.testing.server import DUMMY_KEY
from pytest_retort.values.attempt import Ending, Price
from pytest_retort.values.cell import SandboxSettings
from tests.support.agent_cells import OTHER_CLIS, calls, counts, scripted, served_counts
from tests.support.boxes import SANDBOXES
from tests.support.hermetic import refusing_url
from tests.support.oracle import ORACLE
from tests.support.programs import missing
from tests.support.suites import lay, offline

pytestmark = pytest.mark.slow
each_cli = pytest.mark.parametrize("cli", OTHER_CLIS)

WRITE_AND_ASK = {
    "gemini": ("write_file", "file_path", "mcp_oracle_ask"),
    "opencode": ("write", "filePath", "oracle_ask"),
    "hermes": ("write_file", "path", "mcp__oracle__ask"),
    "omp": ("write", "path", "mcp__oracle_ask"),
}
PERSONAL_FILES = (
    *("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/CLAUDE.md", ".gemini/GEMINI.md"),
    *(".config/opencode/AGENTS.md", ".hermes/SOUL.md", ".omp/agent/AGENTS.md"),
)


@each_cli
def test_it_works_in_bubblewrap_with_the_workspaces_tooling(cli, monkeypatch):
    sandbox, settings = SANDBOXES["bubblewrap"], SandboxSettings(name="bubblewrap")
    if problem := sandbox.problem(settings):
        missing(problem)
    write, path, ask = WRITE_AND_ASK[cli]
    script = [
        Call(write, {path: "made.txt", "content": "made\n"}),
        Shell("python -c 'import sys, pytest; print(sys.prefix)' > prefix"),
        Call(write, {path: f"xd://{ask}", "content": "{}"}) if cli == "omp" else Call(ask),
    ]
    inside = {"sandbox": sandbox, "language": load_registry().languages["python"]}
    with scripted(
        monkeypatch, cli, script, **inside, env=offline(), cell={"sandbox": settings}
    ) as (run, server):
        slow_to_start = replace(ORACLE, env={**ORACLE.env, "START_SECONDS": "2"})
        run.workspace = replace(run.workspace, mcp_servers=(slow_to_start,))
        work, spec = run.workspace.path, run.workspace.spec
        lay(work, {"AGENTS.md": "project-instructions"})
        attempt = run.run()
        assert (attempt.ending, attempt.detail) == (Ending.FINISHED, "")
        assert (work / "made.txt").read_text() == "made\n"
        assert Path((work / "prefix").read_text().strip()).is_relative_to(spec.root)
        left = [path for folder in (spec.home, spec.tmp) for path in folder.rglob("*")]
        assert not [p for p in left if p.is_file() and DUMMY_KEY.encode() in p.read_bytes()]
        assert read_log(run.log) == (attempt.steps, attempt.usage)
        assert run.agent.inspect(run.cell).version == run.agent.tested_version
    made = calls(attempt.steps)
    assert [(call.kind, call.failed) for call in made] == [
        (kind, False) for kind in ("write", "shell", "mcp")
    ]
    assert "forty-two" in made[-1].output
    assert "project-instructions" in server.requests[0].text and ask in server.requests[0].text
    assert counts(attempt.usage) == served_counts(server.served())
    assert {request.key for request in server.requests} == {DUMMY_KEY}


@each_cli
def test_personal_files_stay_out_and_a_reply_with_no_usage_is_unknown(cli, monkeypatch):
    lay(Path.home(), dict.fromkeys(PERSONAL_FILES, "personal-instructions"))
    monkeypatch.setenv("RETORT_WORKSPACE_ROOT", str(Path.home() / "workspaces"))
    script = [Say(reports_usage=False)]
    with scripted(monkeypatch, cli, script, model="small", env=offline()) as (run, server):
        lay(run.workspace.path, {"CLAUDE.md": "project-instructions"})
        attempt = run.run()
    assert "project-instructions" in server.requests[0].text
    assert "personal-instructions" not in server.requests[0].text
    usage = attempt.usage
    assert (attempt.ending, usage.tokens, usage.cost_usd) == (Ending.FINISHED, None, None)


@each_cli
def test_an_mcp_server_that_does_not_start_is_the_benchs_fault(cli, monkeypatch):
    with scripted(monkeypatch, cli, [Say(delay=5)], env=offline()) as (run, _):
        run.workspace = replace(run.workspace, mcp_servers=(replace(ORACLE, command=("false",)),))
        attempt = run.run()
    assert (attempt.ending, "MCP server" in attempt.detail) == (Ending.BROKEN, True), attempt.detail


@each_cli
def test_an_unreachable_server_is_given_up_on(cli, monkeypatch):
    monkeypatch.setattr(limits, "FIRST_REPLY_RETRY_SECONDS", 0.2)
    with scripted(monkeypatch, cli, [], base_url=refusing_url(), env=offline()) as (run, _):
        attempt = run.run()
    assert attempt.ending == Ending.OUTAGE, attempt.detail


@pytest.mark.parametrize("cli", ["opencode", "omp"])
@pytest.mark.parametrize(
    ("model", "api"), [("gpt-5.5", "responses"), ("google/gemini-3.5-flash", "gemini")]
)
def test_a_model_goes_to_its_makers_api(cli, model, api, monkeypatch):
    script, settings = [Write({"a/b.txt": "made\n"})], {"effort": "low", "env": offline()}
    with scripted(monkeypatch, cli, script, model=model, **settings) as (run, server):
        attempt = run.run()
        assert (run.workspace.path / "a/b.txt").read_text() == "made\n"
    asked = [(r.api, r.model, r.effort, r.key) for r in server.requests]
    assert asked == [(api, model.removeprefix("google/"), "low", DUMMY_KEY)] * 2, attempt.detail
    assert counts(attempt.usage) == served_counts(server.served())


@pytest.mark.parametrize("cli", ["opencode", "hermes", "omp"])
def test_a_local_model_gets_its_settings_and_not_the_users_key(cli, monkeypatch):
    options = {"efforts": ["low"], "context_length": "131072"}
    sampling = {"temperature": 0.6, "top_k": 20} if cli == "hermes" else {}
    if cli == "hermes":
        options |= {"sampling": sampling, "context_threshold": "0.9"}
    local = {"base_url": "${LOCAL}/v1", "price": Price(free=True), "options": options}
    with scripted(
        monkeypatch, cli, [Say()], model="mlx/org/small", effort="low", env=offline(), **local
    ) as (run, server):
        monkeypatch.setenv("LOCAL", server.url)
        attempt = run.run()
        if cli == "hermes":
            start = json.loads(run.log.read_text().splitlines()[0])
            assert (start["context_length"], start["context_threshold"]) == (131072, 0.9)
    [request] = server.requests
    assert (request.api, request.model, request.effort) == ("chat", "org/small", "low")
    assert request.key != DUMMY_KEY
    assert {key: request.body[key] for key in sampling} == sampling
    assert (attempt.usage.cost_source, attempt.usage.tokens) == ("free", 1250)


def test_omp_does_not_take_another_model_for_one_that_it_lacks(monkeypatch):
    with scripted(monkeypatch, "omp", [], model="anthropic/opus-", env=offline()) as (run, server):
        attempt = run.run()
    assert (attempt.ending, server.requests) == (Ending.BROKEN, [])
    assert "in place of opus-" in attempt.detail


def test_googles_400_for_a_bad_key_is_a_failed_login(monkeypatch):
    bad_key = Fail(400, error={"details": [{"reason": "API_KEY_INVALID"}]})
    with scripted(monkeypatch, "gemini", [bad_key], env=offline()) as (run, _):
        assert run.run().ending == Ending.LOGIN
