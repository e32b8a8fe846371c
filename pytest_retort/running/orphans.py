"""Runs whose process died before it could close their record."""

from __future__ import annotations

import time
from dataclasses import replace

from pytest_retort.agents.driving.salvage import finished_attempt
from pytest_retort.errors import BenchError
from pytest_retort.locks import is_held
from pytest_retort.matrix.value import Matrix
from pytest_retort.running.progress import is_live
from pytest_retort.running.venue import Venue
from pytest_retort.store.cells import cell_key
from pytest_retort.store.database import Store
from pytest_retort.store.folder import RunFolder
from pytest_retort.values.attempt import Attempt, Ending, Usage
from pytest_retort.values.cell import Cell
from pytest_retort.values.run import now
from pytest_retort.workspace.archive import archive_work

WIND_DOWN_SECONDS = 20


def close_orphan(folder: RunFolder, cell: Cell | None, venue: Venue, why: str) -> None:
    """Keep the spend and the work that are known. A run that someone still holds is left."""
    # A worker that has lost its controller needs a moment to stop its agent and archive.
    deadline = time.monotonic() + WIND_DOWN_SECONDS
    while is_held(folder.lock):
        if time.monotonic() > deadline:
            return
        time.sleep(0.1)
    launch = folder.launch()
    place = venue.place(launch.id)
    if launch.result is None:
        usage = replace(launch.usage_so_far or Usage(), partial=True)
        result = Attempt(ending=Ending.INTERRUPTED, detail=why, usage=usage)
        if cell and place.work.is_dir():
            result = finished_attempt(cell, place.root, folder.log) or result
        launch = replace(launch, result=result, usage_so_far=None, finished_at=now())
    if cell and not launch.archived and place.work.is_dir():
        archive_work(
            place.work,
            place.baseline,
            folder.path,
            only_changes=cell.task.repository is not None,
            redact=venue.redactor(cell).data,
        )
        launch = replace(launch, archived=True)
    folder.write_launch(launch)
    folder.lock.unlink(missing_ok=True)
    if launch.archived and not venue.keep_workspaces:
        place.remove()


def close_orphans(matrix: Matrix, venue: Venue, store: Store) -> None:
    """Close what a killed session left open, so that its spend and work count."""
    store.sync()
    cells: dict[object, Cell] = {}
    for run in store.runs(experiment=matrix.name):
        if is_live(venue.results_dir, run.session):
            continue
        if run.status == "running" or venue.folder(run.id).lock.exists():
            cells = cells or {
                cell_key(cell.task.name, cell.factors, cell.replicate): cell
                for cell in matrix.cells
            }
            cell = cells.get(cell_key(run.task, run.factors, run.replicate))
            try:
                close_orphan(venue.folder(run.id), cell, venue, "pytest was killed")
            except OSError as error:
                raise BenchError(f"Cannot close the run {run.id}: {error}") from error
    store.sync()
