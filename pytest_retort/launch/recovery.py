"""Runs whose process died before it could close their record."""

from __future__ import annotations

import time
from contextlib import ExitStack, suppress
from dataclasses import replace

from pytest_retort.agents.driving.exit_note import finished_attempt, last_usage
from pytest_retort.agents.logs.credit import counts_a_reply
from pytest_retort.errors import BenchError
from pytest_retort.launch.containers import fetch_agent_notes, release_container, reopened_container
from pytest_retort.launch.context import RunContext
from pytest_retort.launch.fingerprint import network_of
from pytest_retort.launch.record import archive, archive_container, shown_by
from pytest_retort.locks import is_held
from pytest_retort.store.folder import RunFolder
from pytest_retort.values.attempt import Attempt, Ending, Usage
from pytest_retort.values.cell import Cell
from pytest_retort.values.run import Launch, now
from pytest_retort.workspace.changes import changes_in
from pytest_retort.workspace.containers.archive import has_changed_anything
from pytest_retort.workspace.containers.layout import ContainerWorkspace
from pytest_retort.workspace.places import Folders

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
    with ExitStack() as stack:
        kept = None
        if cell and cell.task.container and not launch.archived:
            # With no engine, this raises: to go on could buy finished work again.
            kept = stack.enter_context(reopened_container(cell, launch.id, context))
        launch = _closed(launch, folder, cell, kept, context, why)
    folder.write_launch(launch)
    folder.lock.unlink(missing_ok=True)
    if launch.archived and not context.keep_workspaces:
        place.remove()
    if cell:
        release_container(cell, folder, context)


def _closed(
    launch: Launch,
    folder: RunFolder,
    cell: Cell | None,
    kept: ContainerWorkspace | None,
    context: RunContext,
    why: str,
) -> Launch:
    place = context.workspace_folders(launch.id)
    if launch.result is None:
        usage = replace(launch.usage_so_far or Usage(), partial=True)
        result = Attempt(ending=Ending.INTERRUPTED, detail=why, usage=usage)
        if kept:
            fetch_agent_notes(kept)
        if cell and place.work.is_dir():
            finished = finished_attempt(cell, place.root, folder.log)
            if finished and not _may_have_reached_no_model(finished, launch, place, kept):
                result = context.registry.redactor_for(cell).value(finished)
                shown = shown_by(result.steps, cell, network_of(launch), place.baseline, context)
                launch, result = replace(launch, **shown), replace(result, steps=())
            if result.usage.partial or result.usage.cost_usd is None:
                result = replace(result, usage=last_usage(cell, place.root, folder.log, usage))
        launch = replace(launch, result=result, usage_so_far=None, finished_at=now())
    if cell and not launch.archived:
        with suppress(BenchError):  # it stays where it is, and a resume says so
            if kept:
                archive_container(cell, kept, folder.path, context)
            elif cell.task.container or not place.work.is_dir():
                return launch
            else:
                archive(cell, place.work, place.baseline, folder.path, context)
            launch = replace(launch, archived=True)
    return launch


def _may_have_reached_no_model(
    attempt: Attempt, launch: Launch, place: Folders, kept: ContainerWorkspace | None
) -> bool:
    """Sealed, with no sign of a reply, and idle. What the proxy refused it died with pytest."""
    if network_of(launch).is_open or counts_a_reply(attempt.usage):
        return False
    return not (has_changed_anything(kept) if kept else changes_in(place.work, place.baseline))
