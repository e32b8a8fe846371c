"""The step from an attempt to a score. A failure that the machine may explain must repeat."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_retort.agents.logs.redact import Redactor
from pytest_retort.errors import BenchError, RetortError
from pytest_retort.launch.archived_copy import restored, shortfalls
from pytest_retort.launch.context import RunContext
from pytest_retort.launch.doubt import KILLED, ObservedSandbox, reported_doubts
from pytest_retort.launch.machine import MachineWatch
from pytest_retort.launch.steps import provision
from pytest_retort.scoring.judge.model import total_usage
from pytest_retort.store.folder import RunFolder, new_run_id
from pytest_retort.values.attempt import Attempt, Ending
from pytest_retort.values.cell import Cell
from pytest_retort.values.run import now
from pytest_retort.values.score import Score, SuiteResult
from pytest_retort.values.verdict import POORER_COPY, SCORED_ENDINGS, failed_parts, shortcomings
from pytest_retort.workspace.archive import masked_secrets
from pytest_retort.workspace.layout import Workspace


@dataclass(frozen=True, kw_only=True)
class WatchedScore:
    score: Score
    disturbances: str = ""  # of the machine
    doubts: frozenset[str] = frozenset()  # what else a failure may rest on
    shortfalls: str = ""  # of the copy that was scored

    @property
    def failed(self) -> bool:
        return not self.score.error and bool(failed_parts(self.score))

    @property
    def has_outside_cause(self) -> bool:
        return bool(self.disturbances) or KILLED in self.doubts


def score(
    cell: Cell, workspace: Workspace, attempt: Attempt, context: RunContext, folder: Path
) -> Score:
    """Raises BenchError if the agent had no fair chance: such work is kept, but not judged."""
    if attempt.ending not in SCORED_ENDINGS:
        raise BenchError(attempt.detail)
    redactor = context.registry.redactor_for(cell)
    first = _score_once(cell, workspace, attempt, context, folder, redactor)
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
    first = _score_copy(cell, attempt, context, folder)
    earlier = [each for each in folder.scores() if not each.error]
    known = failed_parts(earlier[-1]) if earlier else set()
    if first.shortfalls and failed_parts(first.score) - known:
        return replace(first.score, error=f"{POORER_COPY}: {first.shortfalls}")
    return _confirmed(first, cell, attempt, context, folder)


def _score_once(
    cell: Cell,
    workspace: Workspace,
    attempt: Attempt,
    context: RunContext,
    folder: Path,
    redactor: Redactor,
) -> WatchedScore:
    scorer, sandbox = context.registry.scorer_for(cell), ObservedSandbox(workspace.sandbox)
    with MachineWatch(workspace.spec.root) as watch:
        found = scorer.score(cell, replace(workspace, sandbox=sandbox), attempt, folder, redactor)
    if watch.work_filled_disk:
        for file in watch.filling:  # all were made since the work was archived
            file.unlink(missing_ok=True)
    # The work may print a key that its agent wrote into it.
    for log in filter(Path.is_file, (folder / "scoring").glob("*")):
        redactor.file(log)
    if watch.work_filled_disk and (found.error or failed_parts(found)):
        return WatchedScore(
            score=replace(found, error=None, tests=SuiteResult(problem="it filled the disk"))
        )
    doubts = (
        sandbox.doubts | reported_doubts(found) | ({KILLED} if watch.ran_out_of_memory else set())
    )
    seen = {"scoring": watch.disturbances} if watch.disturbances else {}
    return WatchedScore(
        score=replace(found, disturbances=seen),
        disturbances=watch.disturbances,
        doubts=frozenset(doubts),
    )


def _score_copy(
    cell: Cell, attempt: Attempt, context: RunContext, folder: RunFolder
) -> WatchedScore:
    redactor = context.registry.redactor_for(cell)
    try:
        # `retort rescore` has no profile, so it looks for the profile's secrets in the environment.
        candidates = [*redactor.secrets, *Redactor(os.environ.values()).secrets]
        redactor.add(masked_secrets(folder.path, candidates))
        secrets = list(redactor.secrets)
        with provision(cell, context, new_run_id()) as workspace:
            copy = restored(folder, workspace, secrets)
            found = _score_once(cell, copy, attempt, context, folder.path, redactor)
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
