"""The gateway's count of a run, beside the agent's own."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from pytest_retort.agents.costs.identity import is_another_model
from pytest_retort.agents.costs.ledger import Ledger
from pytest_retort.agents.costs.prices import Tokens, overrides_of
from pytest_retort.agents.logs.events import Event, count, events_in, table, text
from pytest_retort.values.attempt import Usage
from pytest_retort.values.cell import Cell

GATEWAY_LOG = "gateway.jsonl"  # in the run folder, a line for each request


def combined(own: Usage, metered: Usage) -> Usage:
    """The gateway's, since no request escapes it; the agent's where that says no less."""
    if metered.turns is None:
        return own
    agrees = own.tokens == metered.tokens and own.turns and own.models
    knows_more = (metered.partial or metered.tokens is None) and (own.tokens or 0) > (
        metered.tokens or 0
    )
    if agrees or knows_more:
        return own
    usage = replace(
        metered,
        turns=metered.turns or own.turns,
        main_models=own.main_models or metered.main_models,
        reported_cost_usd=own.reported_cost_usd,
    )
    if usage.cost_usd is None:
        return replace(usage, cost_usd=own.cost_usd, cost_source=own.cost_source)
    return usage


def usage_in(ledger: Ledger, side_requests: int) -> Usage:
    """The model asked for is the main one: a subagent's requests look like any other."""
    usage, asked = ledger.usage(), ledger.model
    ours = [model for model in usage.models if asked and not is_another_model(asked, model)]
    return replace(usage, turns=(usage.turns or 0) - side_requests, main_models=tuple(ours[:1]))


def was_cut_off(folder: Path) -> bool:
    """Whether the last request of the run got no reply."""
    return any(last.get("status") != 200 or last.get("error") for last in _entries(folder)[-1:])


def _entries(folder: Path) -> list[Event]:
    log = folder / GATEWAY_LOG
    return list(events_in(log.read_bytes())) if log.exists() else []


def logged_usage(cell: Cell, folder: Path) -> Usage:
    """From the log alone, for a run whose end nobody saw."""
    entries = [each for each in _entries(folder) if each.get("counted")]
    if not entries:
        return Usage()
    ledger = Ledger(cell.model, overrides_of(cell))
    ledger.complete = True
    for number, entry in enumerate(entries):
        counts = table(entry.get("tokens"))
        tokens = Tokens(**{kind: count(counts.get(kind)) for kind in vars(Tokens())})
        ledger.record(str(number), tokens, text(entry.get("model")))
    return usage_in(ledger, sum(bool(entry.get("side")) for entry in entries))
