"""A setting takes effect or is refused; what pays is known before the start."""

import json
from pathlib import Path

import pytest

from pytest_retort.agents.claude_code import ClaudeCode
from pytest_retort.agents.codex import Codex
from pytest_retort.agents.noop import Noop
from pytest_retort.agents.reference import Reference
from pytest_retort.errors import SettingRefused
from pytest_retort.task.load import load_task
from pytest_retort.testing.trial import trial
from pytest_retort.values.attempt import Price
from tests.support.agent_cells import cell_for

CLAUDE, CODEX = ClaudeCode(), Codex()
LOGINS = {
    CLAUDE: (".claude/.credentials.json", {"claudeAiOauth": {"accessToken": "dummy-access"}}),
    CODEX: (".codex/auth.json", {"tokens": {"access_token": "dummy-access"}}),
}


@pytest.fixture
def inspect(tmp_path):
    """Inspects with a stand-in program that only tells its version, and counts the askings."""

    def inspect(agent, version=None, **settings):
        program = tmp_path / f"agent-{version}"
        if not program.exists():
            said = version or agent.tested_version
            program.write_text(f"#!/bin/sh\necho asked >> {tmp_path}/asked\necho 'cli {said}'\n")
            program.chmod(0o755)
        return agent.inspect(cell_for(agent, options={"bin": str(program)}, **settings))

    return inspect


@pytest.mark.parametrize(
    ("agent", "settings", "words"),
    [
        (CLAUDE, {"model": "sonnet", "effort": "xhigh"}, "lower effort xhigh"),
        (CLAUDE, {"model": "us.anthropic.claude-haiku-4-5-20251001-v1:0", "effort": "low"}, "low"),
        (CLAUDE, {"model": "opus-5", "effort": "hihg"}, "Did you mean 'high'"),
        (CLAUDE, {"model": "opus-5", "effort": "ultra"}, "no effort 'ultra'"),
        (CLAUDE, {"effort": "low", "env": {"CLAUDE_CODE_EFFORT_LEVEL": "max"}}, "override"),
        (CLAUDE, {"model": "sonnet-5-fast"}, "no fast mode"),
        (CODEX, {"model": "gpt-5.6-sol", "effort": "ultra"}, "lower effort ultra"),
        (CODEX, {"model": "gpt-5.5", "effort": "max"}, "lower effort max"),
        (Noop(), {"model": "opus"}, "ignore `model`"),
        (Noop(), {"base_url": "http://127.0.0.1"}, "ignore `base_url`"),
        (Reference(), {}, "no solution 'reference'"),
    ],
)
def test_refused(agent, settings, words):
    with pytest.raises(SettingRefused, match=words):
        agent.resolve(cell_for(agent, **settings))


def test_the_default_effort_suits_every_model_and_aliases_are_spelt_out():
    cell = CLAUDE.resolve(cell_for(CLAUDE, model="haiku", effort="default"))
    assert (cell.model, cell.effort) == ("claude-haiku-4-5", "default")


def test_a_model_picks_its_agent():
    models = ["opus-4.8", "anthropic/claude-opus-5", "openai/gpt-5.5", "o3", "qwen3-coder"]
    assert [CLAUDE.claims(model) for model in models] == [True, True, False, False, False]
    assert [CODEX.claims(model) for model in models] == [False, False, True, True, False]


def test_reference_plays_a_solution_for_nothing():
    task = load_task("rest-api-crud")
    with pytest.raises(SettingRefused, match="does not exist in cobol"):
        Reference().resolve(cell_for(Reference(), cell={"task": task, "language": "cobol"}))
    cell = cell_for(Reference(), cell={"task": task}, limits={"max_turns": 1, "cost_usd": 0.01})
    with trial(Reference(), cell) as run:
        usage = run.run().usage
        assert list(run.workspace.path.rglob("*.py"))
    assert (usage.cost_usd, usage.cost_source) == (0, "free")


@pytest.mark.parametrize("agent", LOGINS, ids=["claude", "codex"])
@pytest.mark.parametrize(
    ("has", "auth", "payer"),
    [
        ("key login", "auto", "key"),
        ("key login", "login", "login"),
        ("login", "auto", "login"),
        ("login", "key", None),
        ("key", "login", None),
        ("", "auto", None),
    ],
)
def test_who_pays(agent, has, auth, payer, inspect, monkeypatch):
    if "key" not in has:
        monkeypatch.delenv("ANTHROPIC_API_KEY")
        monkeypatch.delenv("OPENAI_API_KEY")
    if "login" in has:
        name, content = LOGINS[agent]
        (Path.home() / name).parent.mkdir()
        (Path.home() / name).write_text(json.dumps(content))
    readiness = inspect(agent, auth=auth)
    assert (readiness.payer, readiness.login_problem is None) == (payer, payer is not None)


def test_a_gateway_with_its_own_token_does_not_get_the_users_key():
    cell = cell_for(CLAUDE, env={"ANTHROPIC_AUTH_TOKEN": "gateway-token"})
    assert CLAUDE.payer(cell).env == {"ANTHROPIC_AUTH_TOKEN": "gateway-token"}


def test_bedrock_needs_no_key(inspect, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    readiness = inspect(CLAUDE, env={"CLAUDE_CODE_USE_BEDROCK": "1"}, mounts=(Path("~/.aws"),))
    assert (readiness.payer, readiness.login_problem) == ("key", None)
    assert Path.home() / ".aws" in [mount.path for mount in readiness.mounts]


def test_the_version_is_asked_once_and_a_newer_one_warns(inspect, tmp_path):
    assert inspect(CODEX).warnings == inspect(CODEX).warnings == ()
    assert (tmp_path / "asked").read_text() == "asked\n"
    newer = inspect(CODEX, "0.1000.0")
    assert newer.version == "0.1000.0"
    assert "is newer than" in newer.warnings[0]


def test_a_cost_limit_needs_a_price(inspect):
    unpriced = inspect(CODEX, model="mine", limits={"cost_usd": 1})
    assert (unpriced.knows_cost, unpriced.unenforced) == (False, ("cost_usd",))
    priced = inspect(CODEX, model="mine", limits={"cost_usd": 1}, price=Price(input=1))
    assert (priced.knows_cost, priced.unenforced) == (True, ())


def test_a_missing_program_has_its_cure():
    assert "`bin`" in CODEX.inspect(cell_for(CODEX, options={"bin": "./none"})).missing


def test_a_free_trial_refuses_a_profile_that_leads_elsewhere(inspect, monkeypatch):
    monkeypatch.setenv("RETORT_SCRIPTED_MODEL", "http://127.0.0.1:1")
    assert inspect(CLAUDE).login_problem is None
    assert "base_url" in inspect(CLAUDE, base_url="https://llm.example.com").login_problem
    assert "BEDROCK" in inspect(CLAUDE, env={"CLAUDE_CODE_USE_BEDROCK": "1"}).login_problem
