"""Scoring archived work again. No agent is called."""

from __future__ import annotations

import os
import re
from dataclasses import replace

from pytest_retort.agents.logs.redact import Redactor
from pytest_retort.errors import RetortError
from pytest_retort.languages.common.sources import files_like, text_of
from pytest_retort.launch import steps
from pytest_retort.launch.context import RunContext
from pytest_retort.scoring.build import SCRIPT
from pytest_retort.scoring.measures.run import written_files
from pytest_retort.scoring.score import DEPENDENCIES
from pytest_retort.store.folder import RunFolder, new_run_id
from pytest_retort.values.attempt import Attempt
from pytest_retort.values.cell import Cell, JudgeSettings, Limits, Profile, SandboxSettings
from pytest_retort.values.run import Launch, now
from pytest_retort.values.score import Score
from pytest_retort.values.task import Task
from pytest_retort.values.verdict import shortcomings
from pytest_retort.workspace.archive import masked_secrets, not_archived, restore_work
from pytest_retort.workspace.layout import Workspace


def rescore_run(run_folder: RunFolder, cell: Cell, context: RunContext) -> Score:
    """A new score, not yet stored. A harness fault is its `error`."""
    redactor = context.registry.redactor_for(cell)
    try:
        # `retort rescore` has no profile, so it looks for the profile's secrets in the environment.
        candidates = [*redactor.secrets, *Redactor(os.environ.values()).secrets]
        redactor.add(masked_secrets(run_folder.path, candidates))
        with steps.provision(cell, context, new_run_id()) as workspace:
            attempt = run_folder.launch().result or Attempt()
            restored = _restored(run_folder, workspace, redactor)
            score = steps.score(cell, restored, attempt, context, run_folder.path, redactor)
            if not score.error and (lack := _lack_to_blame(run_folder, workspace, score)):
                score = replace(score, error=lack)
    except (RetortError, OSError) as error:
        score = Score(error=str(error), bench=context.fingerprints.scoring(cell), scored_at=now())
    return redactor.value(score)


def cell_of(
    launch: Launch, task: Task, *, sandbox: str | None = None, judge: JudgeSettings | None = None
) -> Cell:
    """As much of a launch's cell as scoring needs."""
    return Cell(
        task=task,
        profile=Profile(name="noop", kind="noop"),
        language=launch.language,
        model=launch.model,
        limits=Limits(
            timeout_minutes=launch.limits.get("timeout_minutes") or Limits.timeout_minutes
        ),
        sandbox=SandboxSettings(name=sandbox or launch.sandbox or "auto"),
        judge=judge,
    )


def _restored(run_folder: RunFolder, workspace: Workspace, redactor: Redactor) -> Workspace:
    restore_work(run_folder.path, workspace, redactor.secrets)
    frozen = run_folder.path / DEPENDENCIES
    if frozen.is_file():
        with workspace.sandbox.open(workspace.spec) as box:
            workspace.language.restore(workspace.site(box), frozen.read_text(encoding="utf-8"))
    # The prompt and the tooling's files may differ from the run's, and are not the agent's work.
    not_written = {"TASK.md"}
    if first := next((each for each in run_folder.scores() if each.lines is not None), None):
        not_written = {file.path for file in written_files(workspace)}
        not_written -= {file.path for file in first.files}
    return replace(workspace, tooling_paths=(*workspace.tooling_paths, *not_written))


def _lack_to_blame(run_folder: RunFolder, workspace: Workspace, score: Score) -> str | None:
    """A new failure is not the work's if it starts something that no `build.sh` makes again."""
    earlier = [each for each in run_folder.scores() if not each.error]
    if not any(shortcomings(score)) or (earlier and any(shortcomings(earlier[-1]))):
        return None
    absent = [
        path for path in not_archived(run_folder.path) if not (workspace.path / path).exists()
    ]
    for script in files_like(workspace.path, "run.sh"):
        words = set(re.findall(r"[\w.-]+", text_of(script)))
        for path in absent:
            if path.name in words and not script.with_name(SCRIPT).exists():
                return f"the archive lacks {path}, which run.sh uses, so it cannot be scored"
    return None
