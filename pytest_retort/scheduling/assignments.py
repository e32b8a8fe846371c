"""Which worker has which cell, and which workers will get another.

pytest ends a worker's wider fixtures in the teardown of its last item, so by then a worker must
know whether one more will come. It is promised a cell, but not which: that is chosen when it is
free, so that no cell waits behind a long one, or is bought after the budget is spent.
"""

from __future__ import annotations

from collections.abc import Iterable

from pytest_retort.scheduling.state import CellState, Order


class Assignments:
    def __init__(self, states: Iterable[CellState]) -> None:
        self.held: dict[str, CellState] = {}  # by worker
        self._idle = dict.fromkeys(states)  # open, and with no worker
        self._promised: set[str] = set()
        self._ended: set[str] = set()

    def promise(self, worker: str) -> bool:
        """Whether a cell is left for this worker. One that has to go again counts."""
        others = self._promised - {worker}
        held = filter(None, map(self.held.get, (worker, *others)))
        left = len(self._idle) + sum(state.outcome is None for state in held)
        if left > len(others) and worker not in self._ended:
            self._promised.add(worker)
        return worker in self._promised

    def likely_next(self) -> str | None:
        return next((state.name for state in self._idle), None)

    def take(self, worker: str, state: CellState, order: Order) -> None:
        self._promised.discard(worker)
        del self._idle[state]
        self.held[worker], state.order = state, order

    def give_back(self, state: CellState, *, is_open: bool) -> None:
        self.held = {worker: each for worker, each in self.held.items() if each is not state}
        state.order = None
        if is_open:
            self._idle[state] = None

    def dismiss(self, worker: str) -> None:
        """A call that it made before it died may still be on its way."""
        self._promised.discard(worker)
        self._ended.add(worker)
