"""Adds up a run's requests to the model, pricing each one by itself."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from pytest_retort.agents.costs.models import canonical_model, is_fast
from pytest_retort.agents.costs.prices import (
    Tokens,
    own_price,
    price_of,
    request_cost,
    search_cost,
    total_cost,
)
from pytest_retort.values.attempt import Price, Usage


@dataclass(frozen=True)
class _Entry:
    model: str | None
    tokens: Tokens | None  # None: the reply came with no usage
    cost: float | None


@dataclass
class _Account:
    """Running sums for one model, so that a long run is not added up anew at each look."""

    tokens: Tokens = field(default_factory=Tokens)
    cost: float = 0
    totals: dict[str | None, Tokens] = field(default_factory=dict)  # by the name's spelling

    @property
    def stated(self) -> Tokens:
        return sum(self.totals.values(), Tokens())


class Ledger:
    def __init__(self, model: str | None = None, overrides: Mapping[str, Price] | None = None):
        self.model = model  # the one asked for: it stands in where a reply names none
        self.overrides = overrides or {}
        self.reported_cost: float | None = None  # the agent's own figure, unless it is a guess
        self.stated_turns: int | None = None  # for agents whose log does not show each request
        self.complete = False  # the log showed all that was used, even if that was nothing
        self.web_searches = 0
        self._main_models: dict[str, None] = {}
        self._entries: dict[str, _Entry] = {}
        self._accounts: dict[str | None, _Account] = {}
        self._uncounted: set[str] = set()
        self._peak = 0
        self._reports_all = True

    def record(self, request_id: str, tokens: Tokens | None, model: str | None = None) -> None:
        """Note one request. A later call with the same id corrects the earlier one."""
        model = self._name(model)
        if not self._entries:
            self._pass_on_price(model)
        if earlier := self._entries.get(request_id):
            account = self._accounts[earlier.model]
            account.tokens = account.tokens.beyond(earlier.tokens or Tokens())
            account.cost -= earlier.cost or 0
        account = self._accounts.setdefault(model, _Account())
        if tokens is None or tokens == Tokens():  # no real request is empty
            self._entries[request_id] = _Entry(model, None, None)
            self._uncounted.add(request_id)
            return
        cost = request_cost(model, tokens, self.overrides)
        self._entries[request_id] = _Entry(model, tokens, cost)
        self._uncounted.discard(request_id)
        account.tokens += tokens
        account.cost += cost or 0
        self._peak = max(self._peak, tokens.context)

    def note_main(self, model: str | None) -> None:
        """Note the model of a reply in the main conversation, as against a subagent's."""
        if name := self._name(model):
            self._main_models[name] = None

    def add_reported_cost(self, cost: float | None, tokens: Tokens) -> None:
        """Note the agent's figure for one request. 0 means no price, and so no total."""
        if tokens != Tokens():
            self._reports_all = self._reports_all and bool(cost)
            total = round((self.reported_cost or 0) + (cost or 0), 10)
            self.reported_cost = total if self._reports_all else None

    def state_total(self, tokens: Tokens, model: str | None = None) -> None:
        """Note the agent's own total for a model, which may hold requests that we did not see."""
        self._accounts.setdefault(self._name(model), _Account()).totals[model] = tokens

    def request_usage(self, request_id: str) -> Usage | None:
        entry = self._entries.get(request_id)
        if entry is None or entry.tokens is None:
            return None
        own = own_price(entry.model, self.overrides)
        return with_cost(_counts(entry.tokens), reported=None, priced=entry.cost, own_prices=[own])

    def usage(self) -> Usage:
        unseen = self._unseen()
        used = {
            model: account.tokens + unseen.get(model, Tokens())
            for model, account in self._accounts.items()
        }
        used = {model: tokens for model, tokens in used.items() if tokens != Tokens()}
        unused = self.complete and not used and not self._entries and not self.stated_turns
        known = bool(used) or unused
        usage = replace(
            _counts(sum(used.values(), Tokens())) if known else Usage(),
            turns=self.stated_turns or len(self._entries) or (0 if unused else None),
            prices={m: price for m in used if m and (price := price_of(m, self.overrides))},
            models=tuple(model for model in used or self._answering() if model),
            main_models=tuple(self._main_models),
            peak_context=self._peak or None,
            partial=bool(used) and (not self.complete or bool(self._uncounted)),
        )
        costs = [self._cost(model, unseen.get(model, Tokens())) for model in used]
        if self.web_searches:
            costs.append(search_cost(next(iter(used), self.model), self.web_searches))
        return with_cost(
            usage,
            reported=self.reported_cost if known else None,
            priced=sum(cost or 0 for cost in costs) if known and None not in costs else None,
            own_prices=[own_price(model, self.overrides) for model in used or [self.model]],
        )

    def _answering(self) -> list[str | None]:
        return list(dict.fromkeys(entry.model for entry in self._entries.values()))

    def _unseen(self) -> dict[str | None, Tokens]:
        """By model, what the agent's totals hold beyond the requests that we saw."""
        accounts = self._accounts.values()
        seen = sum((account.tokens for account in accounts), Tokens())
        in_all = sum((account.stated for account in accounts), Tokens()).beyond(seen)
        by_model = {model: a.stated.beyond(a.tokens) for model, a in self._accounts.items()}
        if sum(by_model.values(), Tokens()) == in_all:
            return by_model
        # Its totals go by the names that it asked for, and other names answered.
        return {next(iter(self._accounts)): in_all}

    def _name(self, model: str | None) -> str | None:
        name = model or self.model
        return canonical_model(name) if name else None

    def _pass_on_price(self, model: str | None) -> None:
        """A gateway may answer under another name. The user's price was meant for that model."""
        price = own_price(self.model, self.overrides)
        if model and price and not own_price(model, self.overrides):
            self.overrides = {**self.overrides, model: price}

    def _cost(self, model: str | None, unseen: Tokens) -> float | None:
        rest = total_cost(model, unseen, self.overrides)
        return None if rest is None else self._accounts[model].cost + rest


def with_cost(
    usage: Usage, *, reported: float | None, priced: float | None, own_prices: list[Price | None]
) -> Usage:
    """Choose the cost: the user's own prices, else the agent's figure, else list prices."""
    priced = None if priced is None else round(priced, 10)
    usage = replace(usage, reported_cost_usd=reported, priced_cost_usd=priced)
    if all(price and price.free for price in own_prices):
        return replace(usage, cost_usd=0.0, cost_source="free")
    # Some versions of Claude Code report the fast mode at the normal rate.
    trust_priced = reported is None or any(own_prices) or any(map(is_fast, usage.models))
    if priced is not None and trust_priced:
        return replace(usage, cost_usd=priced, cost_source="priced")
    if reported is not None:
        return replace(usage, cost_usd=reported, cost_source="reported")
    return usage


def _counts(tokens: Tokens) -> Usage:
    return Usage(
        input_tokens=tokens.input,
        cached_tokens=tokens.cached,
        cache_write_tokens=tokens.cache_write,
        output_tokens=tokens.output,
    )
