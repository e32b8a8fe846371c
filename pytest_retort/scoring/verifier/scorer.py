"""The scorer of a container task: its verifier's reward decides."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pytest_retort.agents.logs.errors import brief
from pytest_retort.agents.logs.redact import Redactor
from pytest_retort.digests import digest, file_digest
from pytest_retort.errors import BenchError
from pytest_retort.scoring.measures.run import written_files
from pytest_retort.scoring.protocol import VERSION_PART
from pytest_retort.scoring.verifier import ctrf
from pytest_retort.scoring.verifier.rewards import MAIN, read_rewards, rewarded
from pytest_retort.scoring.verifier.run import VerifierRun, rewards_come_back, run_verifier
from pytest_retort.scoring.verifier.swebench import graded
from pytest_retort.scoring.verifier.trouble import suspicion
from pytest_retort.values.attempt import Attempt
from pytest_retort.values.cell import Cell
from pytest_retort.values.run import now
from pytest_retort.values.score import RequirementResult, Score
from pytest_retort.values.verdict import FULL_REWARD
from pytest_retort.workspace.containers.layout import ContainerWorkspace
from pytest_retort.workspace.containers.provision import container_task
from pytest_retort.workspace.containers.scripts import MOST_OUTPUT
from pytest_retort.workspace.containers.variables import filled
from pytest_retort.workspace.copying import folder_digest
from pytest_retort.workspace.layout import Workspace
from pytest_retort.workspace.seal import HOSTS_NAMED, refusals_from_now

SCORING_VERSION = "1"  # raise it when the same work could get another score
SUSPECT = "verifier"  # of a score's disturbances: why the verifier may be what failed
TIMED_OUT = "the verifier did not end"
ONLY_INDEXES = (
    "scoring reaches only package indexes: let tests/test.sh use one and resume, "
    "or run anew with `network: open`"
)
FORGED = RequirementResult(
    id="own-reward",
    text="The reward comes from the verifier alone.",
    met=False,
    decided_by="verifier",
    evidence="After the verifier had ended, a program that the agent left running wrote a reward.",
)


class VerifierScorer:
    def begin_checks(self, cells: Iterable[Cell]) -> None:
        return None

    def check(self, cell: Cell) -> None:
        task = container_task(cell)
        filled({**task.env, **task.verifier.env}, cell)

    def fingerprint(self, cell: Cell) -> Mapping[str, str]:
        task = container_task(cell)
        settings = [task.verifier.env, task.verifier_user, task.verifier_timeout_seconds]
        row = task.swebench_row and file_digest(task.swebench_row)
        checks = digest(folder_digest(task.verifier.folder), settings, row)
        return {"checks": checks, "judge": "none", VERSION_PART: SCORING_VERSION}

    def score(
        self, cell: Cell, workspace: Workspace, attempt: Attempt, folder: Path, redactor: Redactor
    ) -> Score:
        assert isinstance(workspace, ContainerWorkspace)
        started, refused = time.monotonic(), refusals_from_now(workspace.seal)
        try:
            run = run_verifier(cell, workspace)
            _keep_logs(run, folder / "scoring")
            score = _judged(cell, run)
            if (score.reward or 0) >= FULL_REWARD and rewards_come_back(workspace):
                score = Score(requirements=(FORGED,))
        except BenchError as error:
            score = Score(error=str(error))
        score, files = _with_refusals(score, refused()), written_files(workspace)
        return replace(
            score,
            tests_required=False,
            files=files,
            lines=sum(file.lines for file in files),
            bench=self.fingerprint(cell),
            scored_at=now(),
            seconds=time.monotonic() - started,
        )


def _judged(cell: Cell, run: VerifierRun) -> Score:
    task = container_task(cell)
    if run.timed_out:
        return Score(error=f"{TIMED_OUT} within {task.verifier_timeout_seconds:g} s")
    if task.swebench_row:
        reward, tests, why = graded(task.swebench_row, run.output)
        score = rewarded({MAIN: reward}, tests, run.output)
    else:
        tests = list(ctrf.results(run.files))
        score = rewarded(_rewards(run), tests, run.output)
        script = (task.verifier.folder / task.verifier.file).read_text(errors="replace")
        why = suspicion(run.output, tests, ctrf.missing_reports(script, run.files))
    is_suspect = why and (score.reward or 0) < FULL_REWARD
    return replace(score, disturbances={SUSPECT: why} if is_suspect else {})


def _with_refusals(score: Score, hosts: Sequence[str]) -> Score:
    """A verifier may not say that a download failed, nor from where."""
    if not hosts:
        return score
    why = f"the seal refused it {', '.join(hosts[:HOSTS_NAMED])} ({ONLY_INDEXES})"
    if score.error:
        return replace(score, error=f"{score.error}; {why}")
    if score.reward is None or score.reward >= FULL_REWARD:
        return score
    signs = filter(None, [why, score.disturbances.get(SUSPECT)])
    return replace(score, disturbances={SUSPECT: "; ".join(signs)})


def _rewards(run: VerifierRun) -> dict[str, float]:
    try:
        return read_rewards(run.files)
    except BenchError as error:
        said = f". It said: {brief(run.output[-300:])}" if run.output.strip() else ""
        raise BenchError(f"{error}{said}") from None


def _keep_logs(run: VerifierRun, folder: Path) -> None:
    """Those of each run, under its number."""
    folder.mkdir(parents=True, exist_ok=True)
    number = len(list(folder.glob("verifier-*.log"))) + 1
    (folder / f"verifier-{number}.log").write_text(
        run.output[-MOST_OUTPUT:], encoding="utf-8", errors="replace"
    )
    for name in run.files.keys() & {"ctrf.json", "reward.json", "reward.txt"}:
        (folder / f"verifier-{number}-{name}").write_text(run.files[name], encoding="utf-8")
