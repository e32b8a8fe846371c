"""A launch's container is kept until its work has a score, so that a resume need not buy it."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath

from pytest_retort.agents.driving.exit_note import exit_note
from pytest_retort.agents.logs.files import MOST_BYTES
from pytest_retort.errors import BadInput, BenchError
from pytest_retort.launch.context import RunContext
from pytest_retort.launch.journal import Journal
from pytest_retort.store.folder import RunFolder
from pytest_retort.values.attempt import Ending
from pytest_retort.values.cell import Cell
from pytest_retort.values.verdict import VERDICTS, decide
from pytest_retort.workspace.containers.layout import ContainerWorkspace
from pytest_retort.workspace.containers.provision import engine_of


def release_container(cell: Cell, folder: RunFolder, context: RunContext) -> bool:
    """Remove it, unless it holds finished work with no verdict. `retort clean` finds any left."""
    if not cell.task.container or context.keep_workspaces:
        return False
    with suppress(BadInput, BenchError):
        if not (folder.record.exists() and awaits_score(folder)):
            engine_of(context.registry.sandbox_for(cell)).remove_container(folder.path.name)
            context.workspace_folders(folder.path.name).remove()
            return True
    return False


def leave_container(workspace: ContainerWorkspace, context: RunContext, journal: Journal) -> None:
    """At the end of its launch, it is removed or else stopped."""
    if journal.has_unarchived_work or not release_container(journal.cell, journal.folder, context):
        with suppress(BenchError):  # it stops by itself when we hang up
            workspace.container.stop()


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
    if launch.result is None:
        return True
    verdict = decide(launch.result, scores[-1] if scores else None)
    return launch.result.ending == Ending.FINISHED and verdict.status not in VERDICTS
