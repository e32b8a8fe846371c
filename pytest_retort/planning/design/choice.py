"""Which cells of a matrix its `design` runs, and the record that lets a resume go on with them."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_retort.digests import digest
from pytest_retort.errors import BadInput, Place
from pytest_retort.matrix.value import Fraction, Matrix
from pytest_retort.planning.design.confounding import confounding_lines
from pytest_retort.planning.design.optimal import Point, choose, rank
from pytest_retort.planning.history import EarlierResults
from pytest_retort.reports.figures import listing, plural
from pytest_retort.store.cells import varying
from pytest_retort.store.database import Store
from pytest_retort.store.serialising import read_value, write_value
from pytest_retort.values.cell import Cell
from pytest_retort.values.names import cell_name, resolved_levels

UNSET = ""


@dataclass(frozen=True, kw_only=True)
class Record:
    size: Fraction
    stacks: dict[str, list[dict[str, str]]]  # by task, the resolved levels of each


@dataclass(frozen=True, kw_only=True)
class Design:
    names: list[str]  # of its cells
    notes: list[str]
    record: Record
    path: Path

    def keep(self) -> None:
        write_value(self.path, self.record)


class TaskGrid:
    """One task's stacks, as levels of the factors that vary among them."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self.task = cells[0].task.name
        self.factors = varying([cell.factors for cell in cells])
        self.cells: dict[Point, list[Cell]] = defaultdict(list)
        for cell in cells:
            self.cells[tuple(cell.factors.get(name, UNSET) for name in self.factors)].append(cell)
        self.least = rank(list(self.cells))

    def size(self, size: Fraction) -> int:
        return size.runs or math.ceil(round((size.fraction or 0) * len(self.cells), 9))

    def levels(self, point: Point) -> dict[str, str]:
        return resolved_levels(self.cells[point][0])

    def among(self, stacks: Sequence[dict[str, str]]) -> set[Point]:
        wanted = {frozenset(levels.items()) for levels in stacks}
        return {point for point in self.cells if frozenset(self.levels(point).items()) in wanted}

    def with_verdict(self, earlier: EarlierResults) -> set[Point]:
        return {point for point in self.cells if any(map(earlier.has_verdict, self.cells[point]))}


def choose_design(matrix: Matrix, size: Fraction, results_dir: Path, *, resume: bool) -> Design:
    """Writes nothing. A resume keeps the stacks chosen before, and adds only what is missing."""
    by_task = defaultdict(list)
    for cell in matrix.cells:
        by_task[cell.task.name].append(cell)
    grids = [TaskGrid(cells) for cells in by_task.values()]
    path = results_dir / "designs" / f"{digest(matrix.name)}.json"
    record = read_value(path, Record) if resume and path.exists() else None
    before = record.stacks if record and record.size == size else {}
    earlier = _earlier_results(matrix, results_dir) if resume else EarlierResults(())
    planned = {grid: grid.among(before.get(grid.task, [])) for grid in grids}
    _refuse_too_small(matrix, size, [grid for grid in grids if not planned[grid]])

    chosen, notes = {}, defaultdict(list)
    for grid in grids:
        done = grid.with_verdict(earlier)
        kept = planned[grid] | done
        if planned[grid]:
            chosen[grid] = choose(grid.cells, 0, kept)
        else:
            fresh = choose(grid.cells, grid.size(size))
            chosen[grid] = fresh if done <= fresh else choose(grid.cells, grid.size(size), done)
        notes[tuple(_lines(grid, chosen[grid], kept))].append(grid.task)
    cells = [cell for grid in grids for point in chosen[grid] for cell in grid.cells[point]]
    stacks = {grid.task: list(map(grid.levels, sorted(chosen[grid]))) for grid in grids}
    return Design(
        names=sorted(map(cell_name, cells)),
        notes=[
            f"design: {line}"
            for (first, *rest), tasks in notes.items()
            for line in (f"on {listing(tasks)}, {first}", *rest)
        ],
        record=Record(size=size, stacks=stacks),
        path=path,
    )


def _earlier_results(matrix: Matrix, results_dir: Path) -> EarlierResults:
    with Store(results_dir) as store:
        return EarlierResults(store.runs(experiment=matrix.name), matrix.cells)


def _refuse_too_small(matrix: Matrix, size: Fraction, grids: Sequence[TaskGrid]) -> None:
    if not (short := [grid for grid in grids if grid.size(size) < grid.least]):
        return
    worst = max(short, key=lambda grid: grid.least)
    # Rounded down, as a fraction of the stacks is rounded up.
    scale = 10 ** max(2, len(str(max(len(grid.cells) for grid in grids))))
    fraction = max(grid.least * scale // len(grid.cells) for grid in grids) / scale
    raise BadInput(
        f"This design gives {worst.task} {worst.size(size)} of its {len(worst.cells)} stacks: "
        f"too few to estimate the main effects, which need {worst.least}.",
        cure=f"The smallest that can is {{runs: {max(grid.least for grid in grids)}}} "
        f"or {{fraction: {fraction:g}}}.",
        place=Place(matrix.path),
    )


def _lines(grid: TaskGrid, chosen: set[Point], kept: set[Point]) -> Iterator[str]:
    resumed = f" ({len(kept)} kept from before, {len(chosen - kept)} added)" if kept else ""
    yield f"{len(chosen):,} of {plural(len(grid.cells), 'stack')}{resumed}"
    if len(chosen) < len(grid.cells):
        yield from confounding_lines(grid.factors, sorted(chosen), grid.cells)
        if len(chosen) == grid.least:
            yield "no stack is spare, so only replicates can show the noise"
