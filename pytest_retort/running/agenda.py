"""The order in which cells are taken."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Protocol

from pytest_retort.running.forecast.cells import Forecast
from pytest_retort.running.orders import Entry
from pytest_retort.running.providers import model_load
from pytest_retort.values.attempt import Stop, Usage


class Agenda(Protocol):
    """The cells that are still open."""

    def __iter__(self) -> Iterator[Entry]:
        """Those that may go now, best first. It holds others back only while a cell runs."""

    def __len__(self) -> int: ...

    def remove(self, entry: Entry) -> None:
        """pytest has been told of it."""

    def stop_for(self, entry: Entry, usage: Usage, seconds: float) -> Stop | None:
        """Whether this running cell has taken too much."""

    def settle(self, entry: Entry) -> str:
        """Hears of a cell's result. An answer says why the cell stays open all the same."""


class FullGrid:
    """The agenda that runs every cell to its end.

    Longest first keeps workers busy to the end, but a run that is cut short then holds only its
    dearest stacks. So it is used only when the history shows that the budget will last.
    Otherwise all stacks get one replicate before any gets the next.
    """

    def __init__(
        self, entries: Sequence[Entry], forecast: Forecast, *, workers: int, left_usd: float
    ) -> None:
        self._forecast = forecast
        cells = [entry.cell for entry in entries if entry.step == "launch"]
        affordable = sum(forecast.cost_usd(cell) or 0 for cell in cells) < left_usd
        self._longest_first = workers > 1 and affordable
        all_known = all(forecast.seconds(cell) is not None for cell in cells)
        by_replicate = not (self._longest_first and all_known)
        # Loading a local model is slow, so its cells stay together whatever else holds.
        loads = {load: place for place, load in enumerate(dict.fromkeys(map(model_load, cells)))}
        rounds: dict[tuple[int, int], list[Entry]] = defaultdict(list)
        for entry in entries:
            if entry.step == "launch":
                key = loads[model_load(entry.cell)], entry.cell.replicate * by_replicate
            else:
                key = -1, 0
            rounds[key].append(entry)
        self._rounds = [dict.fromkeys(rounds[key]) for key in sorted(rounds)]
        self._round_of = {entry: round_ for round_ in self._rounds for entry in round_}
        self._sorted = 0

    def __iter__(self) -> Iterator[Entry]:
        for index, round_ in enumerate(self._rounds):
            # Sorted only when reached, so that the round before it counts as history.
            if self._longest_first and index == self._sorted:
                self._sorted += 1
                ordered = sorted(round_, key=self._expected_seconds, reverse=True)
                round_.clear()
                round_.update(dict.fromkeys(ordered))
            yield from round_

    def __len__(self) -> int:
        return len(self._round_of)

    def remove(self, entry: Entry) -> None:
        del self._round_of.pop(entry)[entry]

    def stop_for(self, entry: Entry, usage: Usage, seconds: float) -> Stop | None:
        return None

    def settle(self, entry: Entry) -> str:
        return ""

    def _expected_seconds(self, entry: Entry) -> float:
        """A stack whose first replicate is still running is likely to be a long one."""
        seconds = self._forecast.seconds(entry.cell)
        return math.inf if seconds is None else seconds
