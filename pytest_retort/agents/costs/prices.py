"""What tokens cost: the matrix's own prices first, then the genai-prices library."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from pytest_retort.agents.costs.models import canonical_model, is_fast, without_fast
from pytest_retort.values.attempt import Price
from pytest_retort.values.cell import Cell

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice

ANY_MODEL = "*"
FAST_PREMIUM = 2  # where no price is given for the fast mode itself
MILLION = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Tokens:
    """Four counts that do not overlap. Output includes reasoning."""

    input: int = 0
    cached: int = 0
    cache_write: int = 0
    output: int = 0
    hour_writes: int = 0  # the part of `cache_write` that is kept for an hour, which costs more

    @property
    def context(self) -> int:
        return self.input + self.cached + self.cache_write

    def __add__(self, other: Tokens) -> Tokens:
        return Tokens(**{kind: n + getattr(other, kind) for kind, n in vars(self).items()})

    def beyond(self, other: Tokens) -> Tokens:
        """What this has more than `other`, in each count."""
        return Tokens(**{kind: max(n - getattr(other, kind), 0) for kind, n in vars(self).items()})


def overrides_of(cell: Cell) -> Mapping[str, Price]:
    """The matrix's prices. A profile's `price` is its model's, or any model's if it is free."""
    price = cell.profile.price
    if price is None:
        return cell.prices
    if price.free or cell.model is None:
        return {ANY_MODEL: price}
    return {**cell.prices, canonical_model(cell.model): price}


def own_price(model: str | None, overrides: Mapping[str, Price]) -> Price | None:
    """The user's price for this model, if they gave one."""
    by_name = {canonical_model(name): price for name, price in overrides.items()}
    name = canonical_model(model or "")
    if name in by_name:
        return by_name[name]
    if is_fast(name) and without_fast(name) in by_name:
        return _times(by_name[without_fast(name)], FAST_PREMIUM)
    return by_name.get(ANY_MODEL)


def price_of(model: str | None, overrides: Mapping[str, Price]) -> Price | None:
    """The price below any long-context tier, or None if nobody knows it."""
    if price := own_price(model, overrides):
        return price
    listed, factor = _listed(model)
    if listed is None:
        return None
    price = Price(
        input=_base_rate(listed, "input_mtok") or 0,
        output=_base_rate(listed, "output_mtok") or 0,
        cached=_base_rate(listed, "cache_read_mtok"),
        cache_write=_base_rate(listed, "cache_write_mtok"),
    )
    return _times(price, factor)


def request_cost(model: str | None, tokens: Tokens, overrides: Mapping[str, Price]) -> float | None:
    """Dollars for one request, at the tier that its context falls in."""
    if price := own_price(model, overrides):
        return _flat_cost(tokens, price)
    listed, factor = _listed(model)
    if listed is None:
        return None
    from genai_prices import Usage

    usage = Usage(
        input_tokens=tokens.context,
        cache_read_tokens=tokens.cached,
        cache_write_tokens=tokens.cache_write,
        cache_write_1h_tokens=min(tokens.hour_writes, tokens.cache_write),
        output_tokens=tokens.output,
    )
    return float(listed.calc_price(usage)["total_price"]) * factor


def total_cost(model: str | None, tokens: Tokens, overrides: Mapping[str, Price]) -> float | None:
    """Dollars for the sum of several requests. A sum says nothing of tiers, so none applies."""
    price = price_of(model, overrides)
    return None if price is None else _flat_cost(tokens, price)


def search_cost(model: str | None, searches: int) -> float:
    """Dollars for the provider's own web searches, which come on top of the tokens."""
    listed, _ = _listed(model)
    per_thousand = _base_rate(listed, "web_searches_kcount") if listed else None
    return searches * (per_thousand or 0) / 1000


def _flat_cost(tokens: Tokens, price: Price) -> float:
    cached = price.input if price.cached is None else price.cached
    cache_write = price.input if price.cache_write is None else price.cache_write
    return (
        tokens.input * price.input
        + tokens.cached * cached
        + tokens.cache_write * cache_write
        + tokens.output * price.output
    ) / MILLION


def _times(price: Price, factor: int) -> Price:
    rates = {kind: getattr(price, kind) for kind in ("input", "output", "cached", "cache_write")}
    return replace(price, **{kind: rate and rate * factor for kind, rate in rates.items()})


def _base_rate(listed: ModelPrice, key: str) -> float | None:
    rate = vars(listed).get(key)
    return None if rate is None else float(getattr(rate, "base", rate))


@functools.lru_cache(maxsize=256)
def _listed(model: str | None) -> tuple[ModelPrice | None, int]:
    """The library's price list for a model, and the factor to apply to it."""
    if not model:
        return None, 1
    from genai_prices import Usage, calc_price

    try:
        found = calc_price(Usage(), without_fast(canonical_model(model))).model
    except LookupError:
        return None, 1
    now = datetime.now(UTC)
    standard = found.get_prices(now)
    if _base_rate(standard, "input_mtok") is None:
        return None, 1
    if not is_fast(model):
        return standard, 1
    fast = found.get_prices(now, {"speed": "fast"})
    return (standard, FAST_PREMIUM) if fast == standard else (fast, 1)
