"""One scoring of some work, with all that may explain a failure other than the work."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_retort.agents.logs.redact import Redactor
from pytest_retort.launch.context import RunContext
from pytest_retort.launch.doubt import FAILED_INSTALL, KILLED, ObservedSandbox, reported_doubts
from pytest_retort.launch.machine import MachineWatch
from pytest_retort.store.folder import RunFolder
from pytest_retort.values.attempt import Attempt
from pytest_retort.values.cell import Cell
from pytest_retort.values.network import parse_host
from pytest_retort.values.score import Score, SuiteResult
from pytest_retort.values.verdict import failed_parts
from pytest_retort.workspace.archive import masked_secrets
from pytest_retort.workspace.layout import Workspace
from pytest_retort.workspace.seal import refusals_from_now

AGENTS_ALONE = (
    "`allow` is for the agent alone: name that registry in your package tool's own settings, "
    "and resume"
)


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
    refused = refusals_from_now(workspace.seal)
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
    if not found.error and (hosts := _allowed(refused(), workspace)) and _was_not_built(found):
        found = replace(found, error=f"its build was refused {hosts}. {AGENTS_ALONE}")
    seen = {"scoring": watch.disturbances} if watch.disturbances else {}
    return WatchedScore(
        score=replace(found, disturbances={**found.disturbances, **seen}),
        disturbances=watch.disturbances,
        doubts=frozenset(doubts),
    )


def _allowed(hosts: Sequence[str], workspace: Workspace) -> str:
    allow = workspace.seal.network.allow if workspace.seal else ()
    return ", ".join(host for host in hosts if any(a.covers(parse_host(host)) for a in allow))


def _was_not_built(score: Score) -> bool:
    has_problem = any(suite and suite.problem for suite in (score.tests, score.seed_tests))
    return has_problem or FAILED_INSTALL in reported_doubts(score)


def secrets_of(cell: Cell, folder: RunFolder, context: RunContext) -> Redactor:
    """`retort rescore` has no profile, so the profile's are looked for in the environment."""
    redactor = context.registry.redactor_for(cell)
    candidates = [*redactor.secrets, *Redactor(os.environ.values()).secrets]
    redactor.add(masked_secrets(folder.path, candidates))
    return redactor
