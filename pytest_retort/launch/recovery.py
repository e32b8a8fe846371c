"""Runs whose process died before it could close their record."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import replace

from pytest_retort.agents.driving.exit_note import finished_attempt, last_usage
from pytest_retort.errors import BenchError
from pytest_retort.launch.context import RunContext
from pytest_retort.launch.record import archive
from pytest_retort.locks import is_held
from pytest_retort.store.folder import RunFolder
from pytest_retort.values.attempt import Attempt, Ending, Usage
from pytest_retort.values.cell import Cell
from pytest_retort.values.run import now

WIND_DOWN_SECONDS = 20


def close_orphan(folder: RunFolder, cell: Cell | None, context: RunContext, why: str) -> None:
    """Keep the spend and the work that are known. A run that someone still holds is left."""
    # A worker that has lost its controller needs a moment to stop its agent and archive.
    deadline = time.monotonic() + WIND_DOWN_SECONDS
    while is_held(folder.lock):
        if time.monotonic() > deadline:
            return
        time.sleep(0.1)
    folder.reserve.unlink(missing_ok=True)
    launch = folder.launch()
    place = context.workspace_folders(launch.id)
    if launch.result is None:
        usage = replace(launch.usage_so_far or Usage(), partial=True)
        result = Attempt(ending=Ending.INTERRUPTED, detail=why, usage=usage)
        if cell and place.work.is_dir():
            result = finished_attempt(cell, place.root, folder.log) or result
            if result.usage.partial or result.usage.cost_usd is None:
                result = replace(result, usage=last_usage(cell, place.root, folder.log, usage))
        launch = replace(launch, result=result, usage_so_far=None, finished_at=now())
    if cell and not launch.archived and place.work.is_dir():
        with suppress(BenchError):  # it stays where it is, and a resume says so
            archive(cell, place.work, place.baseline, folder.path, context)
            launch = replace(launch, archived=True)
    folder.write_launch(launch)
    folder.lock.unlink(missing_ok=True)
    if launch.archived and not context.keep_workspaces:
        place.remove()
