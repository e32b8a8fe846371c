"""Runs whose process died before it could close their record."""

from __future__ import annotations

from pytest_retort.errors import BenchError
from pytest_retort.launch.context import RunContext
from pytest_retort.launch.recovery import close_orphan
from pytest_retort.matrix.value import Matrix
from pytest_retort.scheduling.progress import is_live
from pytest_retort.store.cells import cell_key
from pytest_retort.store.database import Store
from pytest_retort.values.cell import Cell


def close_orphans(matrix: Matrix, context: RunContext, store: Store) -> None:
    """Close what a killed session left open, so that its spend and work count."""
    store.sync()
    cells: dict[object, Cell] = {}
    for run in store.runs(experiment=matrix.name):
        if is_live(context.results_dir, run.session):
            continue
        if run.status == "running" or context.folder(run.id).lock.exists():
            cells = cells or {
                cell_key(cell.task.name, cell.factors, cell.replicate): cell
                for cell in matrix.cells
            }
            cell = cells.get(cell_key(run.task, run.factors, run.replicate))
            try:
                close_orphan(context.folder(run.id), cell, context, "pytest was killed")
            except OSError as error:
                raise BenchError(f"Cannot close the run {run.id}: {error}") from error
    store.sync()
