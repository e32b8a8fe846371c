"""An experiment's earlier results, found by the cell that they belong to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from pytest_retort.store.cells import CellKey, CellResult, cell_key, cell_results
from pytest_retort.values.cell import Cell
from pytest_retort.values.names import resolved_levels
from pytest_retort.values.run import Run


def typed_key(cell: Cell) -> CellKey:
    return cell_key(cell.task.name, cell.factors, cell.replicate)


class EarlierResults:
    def __init__(self, runs: Iterable[Run], cells: Iterable[Cell] = ()) -> None:
        """`cells` are the matrix's: a result with the node id of one is no other's."""
        self._by_levels: dict[CellKey, list[CellResult]] = defaultdict(list)
        self._as_typed: dict[CellKey, list[CellResult]] = defaultdict(list)
        results = cell_results((run for run in runs if not run.imported_from), by_node_id=True)
        owners = set(map(typed_key, cells)) if results else ()
        for result in results:
            typed = cell_key(result.task, result.run.factors, result.replicate)
            self._as_typed[typed].append(result)
            if typed not in owners:
                self._by_levels[cell_key(result.task, result.levels, result.replicate)].append(
                    result
                )

    def of(self, cell: Cell) -> list[CellResult]:
        """By its node id, or by its resolved levels where the file now spells them another way.

        Oldest first, after any that ran with other levels, as after an edit of the profile.
        """
        levels = resolved_levels(cell)
        respelt = self._by_levels.get(cell_key(cell.task.name, levels, cell.replicate), [])
        found = [*respelt, *self._as_typed.get(typed_key(cell), [])]
        return sorted(
            found, key=lambda each: (each.levels == levels, each.runs[0].started_at or "")
        )

    def has_verdict(self, cell: Cell) -> bool:
        return any(result.has_verdict for result in self.of(cell))
