"""An experiment's earlier results, found by the cell that they belong to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from pytest_retort.store.cells import CellKey, CellResult, cell_key, cell_results
from pytest_retort.values.cell import Cell
from pytest_retort.values.names import resolved_levels
from pytest_retort.values.run import Run


class EarlierResults:
    def __init__(self, runs: Iterable[Run]) -> None:
        self._by_levels: dict[CellKey, list[CellResult]] = defaultdict(list)
        self._as_typed: dict[CellKey, list[CellResult]] = defaultdict(list)
        for result in cell_results(run for run in runs if not run.imported_from):
            task, replicate = result.task, result.replicate
            self._by_levels[cell_key(task, result.levels, replicate)].append(result)
            self._as_typed[cell_key(task, result.run.factors, replicate)].append(result)

    def of(self, cell: Cell) -> list[CellResult]:
        """Oldest first. Sought as typed too: an edited profile may name another model."""
        task, replicate = cell.task.name, cell.replicate
        return self._by_levels.get(
            cell_key(task, resolved_levels(cell), replicate)
        ) or self._as_typed.get(cell_key(task, cell.factors, replicate), [])

    def has_verdict(self, cell: Cell) -> bool:
        return any(result.has_verdict for result in self.of(cell))
