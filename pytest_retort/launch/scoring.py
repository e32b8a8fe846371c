"""The step from an attempt to a score. A failure that the machine may explain must repeat."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from pytest_retort.agents.gateway.connection import withhold_keys
from pytest_retort.errors import BenchError, RetortError
from pytest_retort.launch.archived_copy import restored, shortfalls
from pytest_retort.launch.container_scoring import score_container, score_stored
from pytest_retort.launch.context import RunContext
from pytest_retort.launch.doubt import KILLED
from pytest_retort.launch.steps import provision
from pytest_retort.launch.watched_score import WatchedScore, score_once, secrets_of
from pytest_retort.scoring.judge.model import total_usage
from pytest_retort.store.folder import RunFolder, new_run_id
from pytest_retort.values.attempt import Attempt, Ending
from pytest_retort.values.cell import Cell
from pytest_retort.values.run import now
from pytest_retort.values.score import Score
from pytest_retort.values.verdict import POORER_COPY, SCORED_ENDINGS, failed_parts, shortcomings
from pytest_retort.workspace.layout import Workspace


def score(
    cell: Cell, workspace: Workspace, attempt: Attempt, context: RunContext, folder: Path
) -> Score:
    """Raises BenchError if the agent had no fair chance: such work is kept, but not judged."""
    if attempt.ending not in SCORED_ENDINGS:
        raise BenchError(attempt.detail)
    redactor = context.registry.redactor_for(cell)
    if cell.task.container:
        return score_container(cell, workspace, attempt, context, folder, redactor)
    first = score_once(cell, workspace, attempt, context, folder, redactor)
    try:
        return _confirmed(first, cell, attempt, context, RunFolder(folder))
    except KeyboardInterrupt:
        if first.score.judgement:  # which is paid for
            unconfirmed = replace(first.score, error="it was stopped before its second scoring")
            RunFolder(folder).add_score(redactor.value(unconfirmed))
        raise


def rescore(folder: RunFolder, cell: Cell, context: RunContext) -> Score:
    """A new score of archived work, not yet stored. A harness fault is its `error`."""
    try:
        attempt = folder.launch().result or Attempt()
    except RetortError as error:
        return Score(error=str(error), scored_at=now())
    first = (score_stored if cell.task.container else _score_copy)(cell, attempt, context, folder)
    earlier = [each for each in folder.scores() if not each.error]
    known = failed_parts(earlier[-1]) if earlier else set()
    # The same verifier may have failed the work for what it did outside the archive.
    is_same_check = earlier and earlier[-1].bench == first.score.bench and not first.score.error
    is_excused = cell.task.container and is_same_check and known - failed_parts(first.score)
    if first.shortfalls and (failed_parts(first.score) - known or is_excused):
        return replace(first.score, error=f"{POORER_COPY}: {first.shortfalls}")
    return first.score if cell.task.container else _confirmed(first, cell, attempt, context, folder)


def _score_copy(
    cell: Cell, attempt: Attempt, context: RunContext, folder: RunFolder
) -> WatchedScore:
    redactor = context.registry.redactor_for(cell)
    try:
        redactor = secrets_of(cell, folder, context)
        secrets = list(redactor.secrets)
        with provision(cell, context, new_run_id()) as workspace:
            withhold_keys(context.registry.agent_for(cell), cell, workspace)
            copy = restored(folder, workspace, secrets)
            found = score_once(cell, copy, attempt, context, folder.path, redactor)
            lacks = shortfalls(folder, copy, found.score, secrets) if found.failed else []
            found = replace(found, shortfalls="; ".join(lacks[:3]))
    except (RetortError, OSError) as error:
        fingerprint = context.fingerprints.scoring(cell)
        found = WatchedScore(score=Score(error=str(error), bench=fingerprint, scored_at=now()))
    return redactor.value(found)


def _confirmed(
    first: WatchedScore, cell: Cell, attempt: Attempt, context: RunContext, folder: RunFolder
) -> Score:
    """An ordinary wrong answer stands, and so does the failure of an agent that hit a limit."""
    cause = first.disturbances or ", ".join(sorted(first.doubts))
    if not (first.failed and cause and attempt.ending == Ending.FINISHED):
        return first.score
    if not folder.work.is_dir():  # a trial of a task's own solution, which has no archive
        problem = f"the machine was disturbed: {cause}" if first.disturbances else None
        return replace(first.score, error=problem)
    second = _score_copy(cell, attempt, context, folder)
    differs = failed_parts(second.score) != failed_parts(first.score)
    error = second.score.error
    killed_anew = KILLED if KILLED in second.doubts - first.doubts else ""
    if second.failed and (trouble := second.disturbances or killed_anew):
        error = f"its failure was not repeated on a sound machine: {trouble}"
    elif second.shortfalls and (differs or first.has_outside_cause):
        error = f"{POORER_COPY}: {second.shortfalls}"
    judgements = [each.score.judgement for each in (first, second) if each.score.judgement]
    paid = total_usage([each.usage for each in judgements])
    note = f"{cause}; it gave: {'; '.join(shortcomings(first.score))}"
    return replace(
        second.score,
        error=error,
        flaky=differs and not error and not first.has_outside_cause,
        disturbances={"first scoring": note, **second.score.disturbances},
        judgement=replace(judgements[-1], usage=paid) if judgements else None,
    )
