import pytest

from pytest_retort.agents.costs.ledger import Ledger
from pytest_retort.agents.costs.models import canonical_model, spell_out
from pytest_retort.agents.costs.prices import Tokens, price_of, request_cost
from pytest_retort.values.attempt import Price

MILLION = 1_000_000


@pytest.mark.parametrize(
    ("typed", "asked_for", "canonical"),
    [
        ("opus", "claude-opus-4-7", "claude-opus-4-7"),
        ("opus5", "claude-opus-5", "claude-opus-5"),
        ("opus-4.8-fast", "claude-opus-4-8-fast", "claude-opus-4-8-fast"),
        ("sonnet-4.6[1m]", "claude-sonnet-4-6[1m]", "claude-sonnet-4-6"),
        ("anthropic/claude-opus-4.8", None, "claude-opus-4-8"),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", None, "claude-haiku-4-5"),
        ("global.anthropic.claude-opus-4-6-v1", None, "claude-opus-4-6"),
        ("claude-sonnet-4-5@20250929", None, "claude-sonnet-4-5"),
        ("openai/gpt-5.6-terra-2026-07-01", None, "gpt-5.6-terra"),
        ("models/gemini-2.5-pro", None, "gemini-2.5-pro"),
        ("omlx/Qwen3-Coder-v2", None, "omlx/Qwen3-Coder-v2"),
        ("grok-4-fast", None, "grok-4-fast"),
    ],
)
def test_spellings(typed, asked_for, canonical):
    assert (spell_out(typed), canonical_model(typed)) == (asked_for or typed, canonical)


def test_list_prices_and_overrides():
    listed = Price(input=5, output=25, cached=0.5, cache_write=6.25)
    assert price_of("us.anthropic.claude-opus-5[1m]", {}) == listed
    assert price_of("opus-5-fast", {}).output == 50
    assert price_of("my-model", {}) is None
    assert price_of("claude-opus-5", {"opus-5": Price(input=1)}) == Price(input=1)
    assert price_of("claude-opus-5-fast", {"opus-5": Price(input=1)}) == Price(input=2)


def test_cache_writes_that_last_an_hour_cost_more():
    tokens = Tokens(cache_write=2 * MILLION, hour_writes=MILLION)
    assert request_cost("claude-opus-5", tokens, {}) == 6.25 + 10


def test_a_long_context_tier_applies_by_request():
    short, long = Ledger("gpt-5.6-terra"), Ledger("gpt-5.6-terra")
    for number in range(20):
        short.record(str(number), Tokens(input=25_000))
    long.record("one", Tokens(input=500_000))
    assert (short.usage().cost_usd, short.usage().peak_context) == (1, 25_000)
    assert long.usage().cost_usd == 2


def test_a_reply_with_no_usage_is_unknown_and_not_zero():
    ledger = Ledger("claude-opus-5")
    ledger.complete, ledger.reported_cost = True, 0
    ledger.record("a", None)
    usage = ledger.usage()
    assert (usage.tokens, usage.cost_usd, usage.turns) == (None, None, 1)
    ledger.record("b", Tokens(input=5))
    assert (ledger.usage().tokens, ledger.usage().partial) == (5, True)


def test_one_unpriced_model_makes_the_cost_unknown():
    ledger = Ledger("claude-opus-5")
    ledger.record("a", Tokens(input=5))
    ledger.record("b", Tokens(input=5), "my-model")
    assert ledger.usage().cost_usd is None


def test_a_gateways_other_name_is_counted_once_at_the_users_price():
    ledger = Ledger("smart", {"smart": Price(input=1)})
    ledger.record("a", Tokens(input=MILLION), "claude-opus-5")
    ledger.state_total(Tokens(input=2 * MILLION), "smart")
    usage = ledger.usage()
    assert (usage.tokens, usage.cost_usd, usage.models) == (2 * MILLION, 2, ("claude-opus-5",))


def test_both_figures_are_kept_and_their_gap_is_known():
    ledger = Ledger("claude-opus-5")
    ledger.record("a", Tokens(input=MILLION))
    ledger.reported_cost = 6
    usage = ledger.usage()
    assert (usage.cost_usd, usage.cost_source, usage.priced_cost_usd) == (6, "reported", 5)
    assert usage.cost_gap == pytest.approx(0.2)


def test_fast_mode_reported_at_the_normal_rate_is_priced():
    ledger = Ledger("claude-opus-5-fast")
    ledger.record("a", Tokens(input=MILLION))
    ledger.reported_cost = 5
    assert (ledger.usage().cost_usd, ledger.usage().cost_source) == (10, "priced")
