"""What Gemini, opencode, Hermes and omp accept, before anything starts."""

import pytest

from pytest_retort.errors import SettingRefused
from tests.support.agent_cells import OTHER_CLIS, cell_for

AGENTS = {name: suite.agent for name, suite in OTHER_CLIS.items()}
LOCAL = {"model": "mlx/qwen", "base_url": "http://127.0.0.1:8080/v1"}


def resolved(name, **settings):
    return AGENTS[name].resolve(cell_for(AGENTS[name], **settings))


@pytest.mark.parametrize(
    ("name", "settings", "key", "cure"),
    [
        ("gemini", {"model": "gemini-2.5-pro", "effort": "low"}, "effort", "default"),
        ("gemini", {"model": "gemini-3.1-pro-preview", "effort": "minimal"}, "effort", "low"),
        ("gemini", {"model": "models/gemini-3.5-flash"}, "model", "opencode"),
        ("gemini", {"auth": "login"}, "auth", "claude-code"),
        ("opencode", {}, "model", "Add the factor"),
        ("opencode", {"model": "sonnet-4.6", "effort": "xhigh"}, "effort", "max"),
        ("opencode", {"model": "opus-5-fast"}, "model", "Use claude-opus-5,"),
        ("omp", {"model": "gpt-5.1", "effort": "none"}, "effort", "low"),
        ("omp", {**LOCAL, "effort": "low"}, "effort", "efforts: [low]"),
        ("hermes", {"model": "mlx/qwen"}, "model", "base_url"),
        ("hermes", {**LOCAL, "options": {"context_length": "32768"}}, "context_length", "Raise"),
        ("hermes", {**LOCAL, "options": {"context_threshold": "0.5"}}, "context_threshold", "0.75"),
        ("hermes", {**LOCAL, "options": {"context_threshold": "x"}}, "context_threshold", "0.75"),
        (
            "hermes",
            {**LOCAL, "options": {"context_length": "70000", "context_threshold": "0.8"}},
            "context_threshold",
            "0.92",
        ),
        (
            "hermes",
            {
                **LOCAL,
                "base_url": "http://localhost:11434/v1",
                "options": {"sampling": {"top_k": 1}},
            },
            "sampling.top_k",
            "Remove",
        ),
    ],
)
def test_what_would_not_take_effect_is_refused(name, settings, key, cure):
    with pytest.raises(SettingRefused) as refusal:
        resolved(name, **settings)
    assert (refusal.value.key, cure in refusal.value.cure) == (key, True), refusal.value


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"model": "opus-4.8"}, "anthropic/claude-opus-4-8"),
        ({"model": "anthropic/sonnet"}, "anthropic/claude-sonnet-4-6"),
        ({"model": "o3"}, "openai/o3"),
        ({"model": "qwen"}, "retort/qwen"),
        ({**LOCAL, "model": "gateway/anthropic/claude-opus-5"}, "retort/anthropic/claude-opus-5"),
    ],
)
def test_a_models_name_tells_its_provider(settings, name):
    assert AGENTS["opencode"].route(resolved("opencode", **settings)).name == name


def test_an_alias_is_spelt_out_after_a_provider():
    assert resolved("omp", model="anthropic/opus-4.8").model == "anthropic/claude-opus-4-8"


def test_gemini_claims_its_models():
    models = ("gemini-2.5-pro", "models/gemini-2.5-pro", "gpt-5.5")
    assert [AGENTS["gemini"].claims(model) for model in models] == [True, True, False]
    assert resolved("gemini", model=models[1]).model == models[0]


@pytest.mark.parametrize(
    ("name", "model", "variable", "cure"),
    [
        ("gemini", None, "GEMINI_API_KEY", "Export GEMINI_API_KEY"),
        ("omp", "opus", "ANTHROPIC_API_KEY", "Export ANTHROPIC_API_KEY"),
        ("hermes", "qwen", "OPENAI_BASE_URL", "base_url"),
    ],
)
def test_a_missing_key_or_server_is_named(name, model, variable, cure, monkeypatch):
    cell = resolved(name, model=model)
    assert AGENTS[name].payer(cell).problem is None
    monkeypatch.delenv(variable)
    assert cure in AGENTS[name].payer(cell).problem


def test_a_cost_limit_on_an_unpriced_model_is_named_as_unenforced():
    cell = resolved("hermes", **LOCAL, limits={"cost_usd": 1}, options={"bin": "./absent"})
    readiness = AGENTS["hermes"].inspect(cell)
    assert (readiness.unenforced, readiness.login_problem) == (("cost_usd",), None)
    assert "Correct `bin`" in readiness.missing
