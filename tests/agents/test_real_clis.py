"""Claude Code and Codex beyond the conformance suite."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_retort.agents.driving import limits
from pytest_retort.running.registry import load_registry
from pytest_retort.testing import Call, Fail, Hang, Say, Shell, Tokens, Write
from pytest_retort.values.attempt import Ending, Price
from pytest_retort.values.cell import McpServer
from tests.support.agent_cells import CLIS, calls, counts, scripted, served_counts
from tests.support.hermetic import refusing_url
from tests.support.oracle import ORACLE

pytestmark = pytest.mark.slow
each_cli = pytest.mark.parametrize("cli", CLIS)

ASK_THE_ORACLE = {
    "claude": Call("mcp__oracle__ask"),
    "codex": Call("exec", "text(await tools.mcp__oracle__ask({}))"),
}


def lay_instructions(folder, mark):
    skill = f"---\nname: {mark}-skill\ndescription: Use when asked.\n---\nDo it.\n"
    files = {
        **dict.fromkeys(["CLAUDE.md", ".claude/CLAUDE.md"], f"{mark}-instructions"),
        **dict.fromkeys(["AGENTS.md", ".codex/AGENTS.md"], f"{mark}-instructions"),
        **{f"{place}/skills/{mark}-skill/SKILL.md": skill for place in (".claude", ".agents")},
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


@each_cli
def test_the_projects_instructions_reach_the_model_and_the_users_do_not(cli, monkeypatch):
    lay_instructions(Path.home(), "personal")
    monkeypatch.setenv("RETORT_WORKSPACE_ROOT", str(Path.home() / "workspaces"))
    with scripted(monkeypatch, cli, [Say()]) as (run, server):
        lay_instructions(run.workspace.path, "project")
        run.run()
    sent = server.requests[0].text
    assert "project-instructions" in sent and "project-skill" in sent
    assert "personal-" not in sent


@each_cli
def test_an_mcp_server_answers(cli, monkeypatch):
    with scripted(monkeypatch, cli, [ASK_THE_ORACLE[cli]]) as (run, server):
        run.workspace = replace(run.workspace, mcp_servers=(ORACLE,))
        [call] = calls(run.run().steps)
    assert (call.kind, call.name, call.output) == ("mcp", "mcp__oracle__ask", "forty-two")
    assert "forty-two" in server.requests[-1].text


@each_cli
def test_its_shell_has_the_venv_and_may_do_anything(cli, monkeypatch):
    script = [
        Write({".npmrc": "a=1\n"}),
        Shell("python -c 'import sys, pytest; print(sys.prefix)' > prefix; touch .git/mine"),
    ]
    python = load_registry().languages["python"]
    with scripted(monkeypatch, cli, script, language=python) as (run, server):
        attempt = run.run()
        work, spec = run.workspace.path, run.workspace.spec
        assert Path((work / "prefix").read_text().strip()).is_relative_to(spec.root)
        assert (work / ".npmrc").exists() and (work / ".git/mine").exists()
        left = [path for folder in (spec.home, spec.tmp) for path in folder.rglob("*")]
        key = server.requests[0].key.encode()
        assert not [path for path in left if path.is_file() and key in path.read_bytes()]
    assert [call.failed for call in calls(attempt.steps)] == [False, False]


@each_cli
def test_a_gateway_in_the_profile_wins(cli, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "gateway-key")
    variable = {"claude": "ANTHROPIC_AUTH_TOKEN", "codex": "OPENAI_API_KEY"}[cli]
    settings = {"base_url": "${GATEWAY}", "env": {variable: "${GATEWAY_KEY}"}, "model": "smart"}
    script = [Say(usage=Tokens(input=1000, output=100))]
    with scripted(monkeypatch, cli, script, **settings) as (run, server):
        for name in ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"):
            monkeypatch.setenv(name, refusing_url())
        monkeypatch.setenv("GATEWAY", server.url)
        unpriced = run.run().usage
        run.cell = replace(run.cell, prices={"smart": Price(input=10, output=100)})
        priced = run.run().usage
    assert {(request.key, request.model) for request in server.requests} == {
        ("gateway-key", "smart")
    }
    assert (unpriced.tokens, unpriced.cost_usd, priced.cost_usd) == (1100, None, 0.02)


@each_cli
def test_a_reply_with_no_usage_is_unknown(cli, monkeypatch):
    with scripted(monkeypatch, cli, [Say(reports_usage=False)]) as (run, _):
        attempt = run.run()
    usage = attempt.usage
    assert (attempt.ending, usage.tokens, usage.cost_usd) == (Ending.FINISHED, None, None)


@each_cli
def test_an_unreachable_server_is_given_up_on(cli, monkeypatch):
    monkeypatch.setattr(limits, "FIRST_REPLY_RETRY_SECONDS", 0.2)
    with scripted(monkeypatch, cli, [], base_url=refusing_url()) as (run, _):
        assert run.run().ending == Ending.OUTAGE


@each_cli
def test_a_limit_reached_while_retrying_is_the_providers_fault(cli, monkeypatch):
    script = [Shell("true"), Fail(503, headers={"Retry-After": "0"} if cli == "codex" else {})]
    with scripted(monkeypatch, cli, script) as (run, server):

        def run_out_of_time(usage):
            if "api_retry" in run.log.read_text() or "Reconnecting" in run.log.read_text():
                monkeypatch.setattr(limits.LimitClock, "seconds", 10_000)
                monkeypatch.setattr(limits.LimitClock, "suspended", lambda self: None)

        attempt = run.run(run_out_of_time)
    assert attempt.ending == Ending.OUTAGE
    assert counts(attempt.usage) == served_counts(server.served())
    assert "time limit" in attempt.detail


@pytest.mark.parametrize(
    ("cli", "failure", "ending"),
    [
        ("claude", Fail(400, "prompt is too long: 9 tokens > 8 maximum"), Ending.CONTEXT_FULL),
        ("claude", Fail(400, "Your credit balance is too low"), Ending.QUOTA),
        ("claude", Fail(400, "see RFC 401 and 429"), Ending.BROKEN),
        ("codex", Fail(400, error={"code": "context_length_exceeded"}), Ending.CONTEXT_FULL),
        ("codex", Fail(429, error={"code": "insufficient_quota"}), Ending.QUOTA),
        ("codex", Fail(400, "see RFC 401 and 429"), Ending.BROKEN),
    ],
)
def test_trouble_is_told_from_its_type(cli, failure, ending, monkeypatch):
    with scripted(monkeypatch, cli, [failure]) as (run, _):
        attempt = run.run()
    assert (attempt.ending, attempt.retry_at) == (ending, None)


@each_cli
def test_an_agent_that_is_killed_outright_keeps_its_usage(cli, monkeypatch):
    with (
        scripted(monkeypatch, cli, [Shell("sleep .3"), Hang()]) as (run, server),
        run.workspace.open() as box,
    ):
        started = []
        monkeypatch.setattr(box, "start", spy(box.start, started))
        attempt = run.run_in(
            box, lambda _: started[0].signal(9) if server.hanging.is_set() else None
        )
    assert (attempt.ending, attempt.usage.partial) == (Ending.INTERRUPTED, True)
    assert counts(attempt.usage) == served_counts(server.served())


def spy(function, results):
    def spying(*args, **kwargs):
        results.append(function(*args, **kwargs))
        return results[-1]

    return spying


def test_a_cli_that_rejects_its_flags_is_the_benchs_fault(monkeypatch, tmp_path):
    old = tmp_path / "old"
    old.write_text("#!/bin/sh\necho \"error: unknown option '$1'\" >&2\nexit 1\n")
    old.chmod(0o755)
    with scripted(monkeypatch, "claude", [], options={"bin": str(old)}) as (run, _):
        attempt = run.run()
    assert attempt.ending == Ending.BROKEN
    assert "unknown option" in attempt.detail


def test_fast_mode_costs_double_and_the_answering_model_is_recorded(monkeypatch):
    tokens = Tokens(input=100_000, cached=50_000, cache_write=20_000, hour_writes=8000, output=900)
    with scripted(monkeypatch, "claude", [Say(usage=tokens)], model="opus-5-fast") as (run, server):
        usage = run.run().usage
    assert (server.requests[0].model, server.requests[0].body["speed"]) == ("claude-opus-5", "fast")
    assert usage.cost_usd == pytest.approx(1 + 0.05 + 0.15 + 0.16 + 0.045)
    assert usage.cost_gap == pytest.approx(0)
    assert (usage.models, usage.peak_context) == (("claude-opus-5-fast",), 170_000)


def test_another_model_that_answers_is_an_error_and_shows_as_a_gap(monkeypatch):
    with scripted(monkeypatch, "claude", [Say(answered_by="claude-haiku-4-5")]) as (run, server):
        attempt = run.run()
    usage = attempt.usage
    assert attempt.ending == Ending.BROKEN
    assert counts(usage) == served_counts(server.served())
    assert usage.models == ("claude-haiku-4-5",)
    assert usage.cost_gap > 0.1


@pytest.mark.parametrize("model", ["opus-4.5", "sonnet-4.6", "opus-4.7"])
def test_the_highest_efforts_that_we_accept_arrive_unchanged(model, monkeypatch):
    with scripted(monkeypatch, "claude", [Say()], model=model) as (run, server):
        efforts = list(run.agent.honoured_efforts(run.cell)[-2:])
        for effort in efforts:
            run.cell = replace(run.cell, effort=effort)
            run.run()
    assert [request.effort for request in server.requests] == efforts


@each_cli
def test_the_workspaces_own_settings_do_not_change_the_stack(cli, monkeypatch):
    with scripted(monkeypatch, cli, [Say()], effort="high") as (run, server):
        claude = {"model": "haiku", "env": {"CLAUDE_CODE_EFFORT_LEVEL": "low"}}
        codex = 'model = "gpt-5.5"\nmodel_reasoning_effort = "low"\n'
        files = {".claude/settings.json": json.dumps(claude), ".codex/config.toml": codex}
        for name, content in files.items():
            (run.workspace.path / name).parent.mkdir()
            (run.workspace.path / name).write_text(content)
        run.run()
    assert [(r.model, r.effort) for r in server.requests] == [(CLIS[cli].model, "high")]


@each_cli
def test_an_mcp_server_that_does_not_start_is_the_benchs_fault(cli, monkeypatch):
    with scripted(monkeypatch, cli, [Say(delay=5)]) as (run, _):
        dead = McpServer(name="oracle", command=("false",))
        run.workspace = replace(run.workspace, mcp_servers=(dead,))
        attempt = run.run()
    assert (attempt.ending, "oracle" in attempt.detail) == (Ending.BROKEN, True), attempt.detail
