"""What a provider's error means, and when a run that meets one is given up."""

import json
import sys
import time
from dataclasses import replace

import pytest

from pytest_retort.agents import claude_code, codex
from pytest_retort.agents.driving import invocation, limits
from pytest_retort.agents.logs.claude import ClaudeLog
from pytest_retort.agents.logs.codex import CodexLog
from pytest_retort.agents.logs.errors import provider_error
from pytest_retort.agents.openai import OpenAI
from pytest_retort.errors import SettingRefused
from pytest_retort.testing import Call, Drop, Fail, ModelServer, Say, Shell, server
from pytest_retort.testing.trial import trial
from pytest_retort.values.attempt import Ending
from tests.support.agent_cells import CLIS, cell_for, scripted
from tests.support.suites import offline


@pytest.mark.parametrize(
    ("status", "said", "ending", "model_only"),
    [
        (400, "You have reached your specified workspace API usage limits", "quota", False),
        (429, "organization_spend_limit_exceeded", "quota", False),
        (429, "credit_balance_exhausted", "quota", False),
        (400, "billing_hard_limit_reached", "quota", False),
        (400, "Budget has been exceeded! Current cost: 10.2", "quota", False),
        (403, "Insufficient credits", "quota", False),
        (402, "", "quota", False),
        (429, "GenerateRequestsPerDayPerProjectPerModel-FreeTier", "quota", True),
        (429, "You exceeded your current quota. RequestsPerMinute", "rate_limit", False),
        (429, "Server is limiting requests (not your usage limit)", "rate_limit", False),
        (200, "rate_limit_exceeded", "rate_limit", False),
        (200, "cyber_policy", "broken", False),
        (200, "invalid_prompt: flagged as violating our usage policy", "broken", False),
        (403, "Your input was flagged for harassment by the model's moderation", "broken", False),
        (200, "overloaded_error", "outage", False),
        (503, "The model is overloaded", "outage", False),
        (403, "Project p does not have access to model gpt-6", "unknown_model", True),
        (400, "The 'gpt-5' model is not supported with a ChatGPT account", "unknown_model", True),
        (400, "This model does not support the parameter top_k", "broken", False),
        (403, "no identity-based policy allows the action", "login", True),
        (401, "", "login", False),
    ],
)
def test_an_error_is_read_from_its_words_and_then_its_status(status, said, ending, model_only):
    error = provider_error(status, said)
    assert (error.ending, error.model_only) == (ending, model_only)


def fed(reader, *events):
    reader.feed("".join(f"{json.dumps(event)}\n" for event in events).encode())
    return reader


@pytest.mark.slow
@pytest.mark.parametrize(("limit", "model_only"), [("seven_day_opus", True), ("seven_day", False)])
def test_a_subscriptions_limit_may_be_one_models(limit, model_only, monkeypatch):
    said = {"status": "rejected", "representative-claim": limit, "reset": int(time.time()) + 7200}
    headers = {f"anthropic-ratelimit-unified-{name}": str(value) for name, value in said.items()}
    login = {"auth": "login", "env": {"CLAUDE_CODE_OAUTH_TOKEN": "dummy-token", **offline()}}
    with scripted(monkeypatch, "claude", [Fail(429, headers=headers)], **login) as (run, _):
        attempt = run.run()
    assert (attempt.ending, attempt.model_only) == (Ending.QUOTA, model_only)


@pytest.mark.slow
@pytest.mark.parametrize("cli", CLIS)
@pytest.mark.parametrize("error", [Fail(401, times=1), Drop(reset=True)], ids=["401", "reset"])
def test_one_error_in_the_middle_ends_no_run(cli, error, monkeypatch):
    monkeypatch.setattr(limits, "FIRST_REPLY_RETRY_SECONDS", 0)
    with scripted(monkeypatch, cli, [Shell("true"), error, Say("Whole.", delay=1)]) as (run, _):
        attempt = run.run()
    assert (attempt.ending, attempt.last_message) == (Ending.FINISHED, "Whole.")


@pytest.mark.slow
def test_our_own_loop_tries_a_key_again_that_has_worked(monkeypatch):
    with ModelServer([Shell("true"), Fail(401, times=1), Say()]) as model:
        cell = cell_for(OpenAI(), model="small", base_url=f"{model.url}/v1")
        with trial(OpenAI(), cell) as run:
            assert run.run().ending == Ending.FINISHED


@pytest.mark.slow
def test_codex_goes_on_when_a_proxy_refuses_its_websocket(monkeypatch):
    """Only its built-in provider tries one, so that is pointed at the scripted model."""
    usual, refused = codex._config, []

    def refuse(handler):
        refused.append(handler.headers.get("Upgrade"))
        handler.send_json(403, {"error": {"message": "not through this proxy"}})

    def built_in(job, url, payer):
        return {**usual(job, None, payer), "openai_base_url": url}

    monkeypatch.setattr(codex, "_config", built_in)
    monkeypatch.setattr(server._Handler, "do_GET", refuse)
    monkeypatch.setattr(limits, "FIRST_REPLY_RETRY_SECONDS", 0)
    with scripted(monkeypatch, "codex", [Say()], model="gpt-5.5", env=offline()) as (run, _):
        attempt = run.run()
    assert (attempt.ending, attempt.detail) == (Ending.FINISHED, "")
    assert "websocket" in refused


def in_background(command):
    return [Call("Bash", {"command": command, "run_in_background": True}), Say("I will wait.")]


@pytest.mark.slow
def test_claude_code_is_left_to_wait_for_its_build(monkeypatch):
    monkeypatch.setattr(invocation, "LINGER_SECONDS", 1)
    with scripted(monkeypatch, "claude", in_background("sleep 3; touch built")) as (run, _):
        attempt = run.run()
        assert (run.workspace.path / "built").exists()
    assert (attempt.ending, attempt.usage.turns) == (Ending.FINISHED, 3)
    assert attempt.duration_seconds > 3


@pytest.mark.slow
def test_the_wait_for_a_server_has_a_bound_and_is_not_timed(monkeypatch):
    monkeypatch.setattr(invocation, "BACKGROUND_SECONDS", 4)
    with scripted(monkeypatch, "claude", in_background("tail -f /dev/null")) as (run, _):
        started = time.monotonic()
        attempt = run.run()
        assert time.monotonic() - started - attempt.duration_seconds > 4
    assert (attempt.ending, attempt.usage.partial) == (Ending.FINISHED, False)


@pytest.mark.slow
def test_a_limit_that_passes_during_that_wait_fails_nothing(monkeypatch):
    with scripted(monkeypatch, "claude", in_background("tail -f /dev/null")) as (run, _):

        def run_out_of_time(usage):
            if '"type":"result"' in run.log.read_text():
                monkeypatch.setattr(limits.LimitClock, "seconds", 200)
                monkeypatch.setattr(limits.LimitClock, "suspended", lambda self: None)

        assert run.run(run_out_of_time).ending == Ending.FINISHED


def test_two_spellings_of_a_model_add_up():
    totals = {
        "claude-haiku-4-5-20251001": {"inputTokens": 5000, "outputTokens": 100},
        "claude-haiku-4-5": {"inputTokens": 500, "outputTokens": 20},
    }
    result = {"type": "result", "modelUsage": totals}
    assert fed(ClaudeLog("claude-haiku-4-5"), result, result).usage().tokens == 5620


def test_each_web_search_of_codexs_costs_a_cent():
    events = [
        {"type": f"item.{stage}", "item": {"id": n, "type": "web_search", "action": {"type": act}}}
        for n, act in zip("abc", ("search", "search", "open_page"), strict=True)
        for stage in ("started", "completed")
    ]
    end = {"type": "turn.completed", "usage": {"input_tokens": 1000}}
    plain, searching = (fed(CodexLog("gpt-5.5"), *given, end).usage() for given in ([], events))
    assert searching.cost_usd - plain.cost_usd == pytest.approx(0.02)


@pytest.mark.parametrize(
    ("model", "taken", "refused"),
    [
        ("o3", "high", "minimal"),
        ("gpt-5-mini", "minimal", "xhigh"),
        ("gpt-5.1", "none", "xhigh"),
        ("gpt-5.1-codex-max", "xhigh", "none"),
        ("gpt-5.2", "xhigh", "max"),
        ("gpt-5.4", "none", "minimal"),
        ("gpt-5.5-pro", "medium", "low"),
        ("gpt-5.6-terra", "none", "minimal"),
        ("gpt-6-astra", "max", "none"),
    ],
)
@pytest.mark.parametrize("agent", [OpenAI(), codex.Codex()], ids=["openai", "codex"])
def test_a_gpt_model_gets_the_efforts_that_the_api_takes(agent, model, taken, refused):
    cell = cell_for(agent, model=model, effort=taken)
    assert agent.resolve(cell).effort == taken
    with pytest.raises(SettingRefused):
        agent.resolve(replace(cell, effort=refused))


def test_a_console_key_is_found_in_macoss_keychain(monkeypatch, tmp_path):
    security = tmp_path / "security"
    security.write_text('#!/bin/sh\n[ "$3 $4" = "Claude Code -w" ] && echo console-key\n')
    security.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(claude_code, "_from_keychain", claude_code._from_keychain.__wrapped__)
    for name in claude_code.CREDENTIALS:
        monkeypatch.delenv(name, raising=False)
    agent = claude_code.ClaudeCode()
    assert agent.payer(cell_for(agent)).env == {"ANTHROPIC_API_KEY": "console-key"}
