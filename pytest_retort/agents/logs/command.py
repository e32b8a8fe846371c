"""Reads what a `command` agent prints, and the usage file that it writes."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pytest_retort.agents.costs.ledger import with_cost
from pytest_retort.agents.costs.models import canonical_model
from pytest_retort.agents.costs.prices import Tokens, own_price, price_of, total_cost
from pytest_retort.agents.logs.events import Event, amount, parse, table, text
from pytest_retort.agents.logs.files import read_untrusted
from pytest_retort.agents.logs.reader import LogReader
from pytest_retort.values.attempt import Ending, Price, Step, Stop, Usage

TEMPORARY_FAILURE = 75
COUNTS = ("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "turns")
USAGE_EVENT = b'{"retort_usage"'
OUTPUT_KEPT = 4000
USAGE_FILE = "usage.json"


class CommandLog(LogReader):
    """Plain output, among which we log each new state of the usage file."""

    gives_result = False

    def __init__(self, model: str | None = None, prices: Mapping[str, Price] | None = None):
        super().__init__(model, prices)
        self._stated: Event = {}
        self._output = b""

    @classmethod
    def recognises(cls, event: Event) -> bool:
        return "retort_usage" in event

    def read(self, event: Event) -> None:
        if self.recognises(event):
            self._stated = table(event["retort_usage"])
            self.ledger.model = self.ledger.model or text(event.get("model")) or None

    def feed(self, block: bytes) -> None:
        if USAGE_EVENT in block:
            super().feed(block)
            block = re.sub(rb"(?m)^" + re.escape(USAGE_EVENT) + rb".*\n", b"", block)
        self._output = (self._output + block[-OUTPUT_KEPT:])[-OUTPUT_KEPT:]
        self.last_message = self._output.decode(errors="replace").strip()

    def usage(self) -> Usage:
        model, overrides = self.ledger.model, self.ledger.overrides
        amounts = [amount(self._stated.get(name)) for name in COUNTS]
        fresh, cached, written, output, turns = (None if n is None else int(n) for n in amounts)
        usage = Usage(
            input_tokens=fresh,
            cached_tokens=cached,
            cache_write_tokens=written,
            output_tokens=output,
            turns=turns,
        )
        priced = None
        if usage.tokens is not None:
            tokens = Tokens(
                input=fresh or 0, cached=cached or 0, cache_write=written or 0, output=output or 0
            )
            priced = total_cost(model, tokens, overrides)
            if model and (price := price_of(model, overrides)):
                usage = replace(usage, prices={canonical_model(model): price})
        reported = amount(self._stated.get("cost_usd"))
        return with_cost(
            usage, reported=reported, priced=priced, own_prices=[own_price(model, overrides)]
        )

    def transcript(self) -> tuple[Step, ...]:
        return (Step(message=self.last_message),) if self.last_message else ()

    def ending_at(self, exit_code: int | None) -> Stop | None:
        if exit_code != TEMPORARY_FAILURE:
            return None
        detail = f"the command exited with code {TEMPORARY_FAILURE}: a temporary provider error"
        return Stop(ending=Ending.OUTAGE, detail=detail)


class UsageFile:
    def __init__(self, path: Path, model: str | None) -> None:
        self.path = path
        self._model = model
        self._last: Event = {}

    def new_lines(self) -> bytes:
        stated = parse(read_untrusted(self.path))
        figures = {key: _unquoted(stated[key]) for key in (*COUNTS, "cost_usd") if key in stated}
        figures = {key: value for key, value in figures.items() if amount(value) is not None}
        # A file that is caught half rewritten has no figures, and the last ones stand.
        if not figures or figures == self._last:
            return b""
        self._last = figures
        return json.dumps({"retort_usage": figures, "model": self._model}).encode() + b"\n"


def _unquoted(value: object) -> object:
    """A shell script easily writes "0.5" for 0.5."""
    return parse(f'{{"figure": {value}}}').get("figure") if isinstance(value, str) else value
