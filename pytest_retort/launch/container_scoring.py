"""Scoring a container task. A low reward counts only if the verifier can be trusted."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pytest_retort.agents.logs.redact import Redactor
from pytest_retort.errors import RetortError
from pytest_retort.launch.containers import reopened_container
from pytest_retort.launch.context import RunContext
from pytest_retort.launch.steps import provision
from pytest_retort.launch.watched_score import WatchedScore, score_once, secrets_of
from pytest_retort.scoring.verifier.scorer import SUSPECT, TIMED_OUT
from pytest_retort.store.folder import RunFolder, new_run_id
from pytest_retort.values.attempt import Attempt, Ending
from pytest_retort.values.cell import Cell
from pytest_retort.values.run import now
from pytest_retort.values.score import Score
from pytest_retort.values.verdict import shortcomings
from pytest_retort.workspace.containers.archive import (
    RECORD,
    ContainerRecord,
    archive_shortfalls,
    restore_changes,
)
from pytest_retort.workspace.containers.layout import ContainerWorkspace
from pytest_retort.workspace.containers.provision import container_task
from pytest_retort.workspace.containers.scripts import solve
from pytest_retort.workspace.containers.start_up import healthy, start
from pytest_retort.workspace.layout import Workspace


def score_container(
    cell: Cell,
    workspace: Workspace,
    attempt: Attempt,
    context: RunContext,
    folder: Path,
    redactor: Redactor,
) -> Score:
    """In doubt the verifier runs again, and between the two runs it is tried on known work."""

    def once() -> WatchedScore:
        with _verifying(folder):
            return score_once(cell, workspace, attempt, context, folder, redactor)

    first = once()
    suspicion, error = first.score.disturbances.get(SUSPECT), first.score.error
    cause = suspicion or first.disturbances or ", ".join(sorted(first.doubts))
    is_in_doubt = not error.startswith(TIMED_OUT) if error else first.failed and cause
    if not is_in_doubt or attempt.ending != Ending.FINISHED:
        return first.score
    fault = _fault_on_known_work(cell, context) if suspicion else "it was not tried on known work"
    second = once()
    score, anew = second.score, second.score.disturbances.get(SUSPECT)
    if anew and fault:
        score = replace(score, error=f"the verifier is broken here: {anew}; and {fault}")
    elif second.failed and second.disturbances:
        trouble = f"its failure was not repeated on a sound machine: {second.disturbances}"
        score = replace(score, error=trouble)
    note = error or f"{cause}; it gave: {'; '.join(shortcomings(first.score))}"
    has_flipped = first.failed and not (second.failed or score.error)
    return replace(
        score,
        flaky=has_flipped and not (suspicion or first.has_outside_cause),
        disturbances={"first scoring": note, **score.disturbances},
    )


def score_stored(
    cell: Cell, attempt: Attempt, context: RunContext, folder: RunFolder
) -> WatchedScore:
    """In the run's own container, if it was kept; else in a fresh one, with the archive in it."""
    try:
        redactor = secrets_of(cell, folder, context)
        with _stored_work(cell, folder, context, redactor.secrets) as (workspace, lacks):
            score = score_container(cell, workspace, attempt, context, folder.path, redactor)
        return redactor.value(WatchedScore(score=score, shortfalls="; ".join(lacks[:3])))
    except (RetortError, OSError) as error:
        fingerprint = context.fingerprints.scoring(cell)
        return WatchedScore(score=Score(error=str(error), bench=fingerprint, scored_at=now()))


@contextmanager
def _stored_work(
    cell: Cell, folder: RunFolder, context: RunContext, secrets: list[str]
) -> Iterator[tuple[ContainerWorkspace, list[str]]]:
    """And how it differs from what the agent left."""
    task, record = container_task(cell), ContainerRecord.read(folder.path)
    archive_lacks = archive_shortfalls(folder.path, secrets)
    if archive_lacks or not record.verifying:
        with reopened_container(cell, folder.path.name, context) as kept:
            if kept:
                start(kept)
                begun = ["a verifier was cut off in its container"] if record.verifying else []
                yield healthy(kept, task), [*record.lost_by_stopping(), *begun]
                return
    with provision(cell, context, new_run_id()) as fresh:
        assert isinstance(fresh, ContainerWorkspace)
        restore_changes(folder.path, fresh, task.user, secrets)
        yield fresh, archive_lacks


@contextmanager
def _verifying(folder: Path) -> Iterator[None]:
    """Tests that were cut off may leave something that fails them the next time."""
    if not (folder / RECORD).exists():  # a trial of a task's own solution
        yield
        return
    record = ContainerRecord.read(folder)
    replace(record, verifying=True).write(folder)
    yield
    record.write(folder)


def _fault_on_known_work(cell: Cell, context: RunContext) -> str | None:
    """None if, in a fresh container, it works on the task's solution, or else on no work."""
    has_solution = container_task(cell).solution is not None
    known = "the task's own solution" if has_solution else "an untouched container"
    cell = replace(cell, tooling="none", own_tooling=None)
    try:
        with (
            tempfile.TemporaryDirectory(prefix="retort-") as logs,
            provision(cell, context, new_run_id()) as workspace,
        ):
            assert isinstance(workspace, ContainerWorkspace)
            if has_solution:
                solve(cell, workspace)
            found = score_once(cell, workspace, Attempt(), context, Path(logs), Redactor(())).score
    except RetortError as error:
        return f"it could not be tried on {known}: {error}"
    is_sound = not (found.error or SUSPECT in found.disturbances)
    return None if is_sound else f"it fares no better on {known}"
