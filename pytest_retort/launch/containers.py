"""A launch's container is kept until its work has a score, so that a resume need not buy it."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import PurePosixPath

from pytest_retort.agents.driving.exit_note import exit_note
from pytest_retort.agents.gateway.connection import key_stand_ins
from pytest_retort.agents.logs.files import MOST_BYTES
from pytest_retort.errors import BadInput, BenchError
from pytest_retort.launch.context import RunContext
from pytest_retort.launch.journal import Journal
from pytest_retort.store.folder import RunFolder
from pytest_retort.values.attempt import Attempt, Ending
from pytest_retort.values.cell import Cell
from pytest_retort.values.score import Score
from pytest_retort.values.verdict import VERDICTS, decide
from pytest_retort.workspace.containers.layout import ContainerWorkspace
from pytest_retort.workspace.containers.provision import engine_of, kept_container
from pytest_retort.workspace.seal import network_in_force


def stand_ins_for(cell: Cell, context: RunContext) -> Mapping[str, str]:
    """Wanted before the container starts, since its entry point runs beside the agent."""
    if network_in_force(cell, context.registry.sandbox_for(cell)).is_open:
        return {}
    return key_stand_ins(context.registry.agent_for(cell), cell)


def reopened_container(
    cell: Cell, run_id: str, context: RunContext
) -> AbstractContextManager[ContainerWorkspace | None]:
    place, sandbox = context.workspace_folders(run_id), context.registry.sandbox_for(cell)
    return kept_container(cell, place, sandbox=sandbox, stand_ins=stand_ins_for(cell, context))


def release_container(cell: Cell, folder: RunFolder, context: RunContext) -> None:
    """Remove it, unless it holds finished work with no verdict. `retort clean` finds any left."""
    with suppress(BadInput, BenchError):
        if cell.task.container and not (context.keep_workspaces or awaits_score(folder)):
            _remove(cell, folder, context)


def leave_container(workspace: ContainerWorkspace, context: RunContext, journal: Journal) -> None:
    """At the end of its launch. The journal decides: a remote worker has sent the folder away."""
    result = journal.launch.result
    is_needed = journal.has_unarchived_work or (result and _is_open(result, journal.stored_score))
    with suppress(BenchError):  # it stops by itself when we hang up
        if is_needed or context.keep_workspaces:
            workspace.container.stop()
        else:
            _remove(journal.cell, journal.folder, context)


def fetch_agent_notes(workspace: ContainerWorkspace) -> None:
    """How the agent ended and what it spent, for one whose end nobody saw."""
    root, tmp = workspace.spec.root, workspace.spec.tmp
    copy = partial(
        workspace.container.copy_out, max_file_bytes=MOST_BYTES, max_bytes=20 * MOST_BYTES
    )
    copy(PurePosixPath(root), root, only=[PurePosixPath(exit_note(root).name)])
    copy(PurePosixPath(tmp), tmp)


def awaits_score(folder: RunFolder) -> bool:
    launch, scores = folder.launch(), folder.scores()
    return launch.result is None or _is_open(launch.result, scores[-1] if scores else None)


def _is_open(attempt: Attempt, score: Score | None) -> bool:
    return attempt.ending == Ending.FINISHED and decide(attempt, score).status not in VERDICTS


def _remove(cell: Cell, folder: RunFolder, context: RunContext) -> None:
    engine_of(context.registry.sandbox_for(cell)).remove_container(folder.path.name)
    context.workspace_folders(folder.path.name).remove()
