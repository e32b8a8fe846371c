"""The order in which cells are taken."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Protocol

from pytest_retort.planning.forecast.cells import Forecast
from pytest_retort.scheduling.providers import model_load
from pytest_retort.scheduling.state import CellState
from pytest_retort.values.attempt import Stop, Usage


class CellQueue(Protocol):
    """The cells that are still open."""

    def __iter__(self) -> Iterator[CellState]:
        """Those that may go now, best first. It holds others back only while a cell runs."""

    def __len__(self) -> int: ...

    def remove(self, state: CellState) -> None:
        """pytest has been told of it."""

    def stop_for(self, state: CellState, usage: Usage, seconds: float) -> Stop | None:
        """Whether this running cell has taken too much."""

    def settle(self, state: CellState) -> str:
        """Hears of a cell's result. An answer says why the cell stays open all the same."""


class FullGrid:
    """The queue that runs every cell to its end.

    Longest first keeps workers busy to the end, but a run that is cut short then holds only its
    dearest stacks. So it is used only when the history shows that the budget will last.
    Otherwise all stacks get one replicate before any gets the next.
    """

    def __init__(
        self, states: Sequence[CellState], forecast: Forecast, *, workers: int, left_usd: float
    ) -> None:
        self._forecast = forecast
        cells = [state.cell for state in states if state.step == "launch"]
        affordable = sum(forecast.cost_usd(cell) or 0 for cell in cells) < left_usd
        self._longest_first = workers > 1 and affordable
        all_known = all(forecast.seconds(cell) is not None for cell in cells)
        by_replicate = not (self._longest_first and all_known)
        # Loading a local model is slow, so its cells stay together whatever else holds.
        loads = {load: place for place, load in enumerate(dict.fromkeys(map(model_load, cells)))}
        rounds: dict[tuple[int, int], list[CellState]] = defaultdict(list)
        for state in states:
            if state.step == "launch":
                key = loads[model_load(state.cell)], state.cell.replicate * by_replicate
            else:
                key = -1, 0
            rounds[key].append(state)
        self._rounds = [dict.fromkeys(rounds[key]) for key in sorted(rounds)]
        self._round_of = {state: round_ for round_ in self._rounds for state in round_}
        self._sorted = 0

    def __iter__(self) -> Iterator[CellState]:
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

    def remove(self, state: CellState) -> None:
        del self._round_of.pop(state)[state]

    def stop_for(self, state: CellState, usage: Usage, seconds: float) -> Stop | None:
        return None

    def settle(self, state: CellState) -> str:
        return ""

    def _expected_seconds(self, state: CellState) -> float:
        """A stack whose first replicate is still running is likely to be a long one."""
        seconds = self._forecast.seconds(state.cell)
        return math.inf if seconds is None else seconds
