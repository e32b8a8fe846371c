"""One scoring of some work, with all that may explain a failure other than the work."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_retort.agents.logs.redact import Redactor
from pytest_retort.launch.context import RunContext
from pytest_retort.launch.doubt import KILLED, ObservedSandbox, reported_doubts
from pytest_retort.launch.machine import MachineWatch
from pytest_retort.store.folder import RunFolder
from pytest_retort.values.attempt import Attempt
from pytest_retort.values.cell import Cell
from pytest_retort.values.score import Score, SuiteResult
from pytest_retort.values.verdict import failed_parts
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


def score_once(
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
        score=replace(found, disturbances={**found.disturbances, **seen}),
        disturbances=watch.disturbances,
        doubts=frozenset(doubts),
    )


def secrets_of(cell: Cell, folder: RunFolder, context: RunContext) -> Redactor:
    """`retort rescore` has no profile, so the profile's are looked for in the environment."""
    redactor = context.registry.redactor_for(cell)
    candidates = [*redactor.secrets, *Redactor(os.environ.values()).secrets]
    redactor.add(masked_secrets(folder.path, candidates))
    return redactor
