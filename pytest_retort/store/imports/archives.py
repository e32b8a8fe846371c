"""Brings an adrianco/retort run's source, findings and log into a run folder."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pytest_retort.agents.logs.events import events_in, text
from pytest_retort.agents.logs.saved import read_log
from pytest_retort.agents.logs.transcript import write_steps
from pytest_retort.languages.authored import authored_files
from pytest_retort.scoring.measures.static import files_in, measure_folder
from pytest_retort.store.folder import RunFolder
from pytest_retort.values.attempt import Usage
from pytest_retort.values.run import Launch
from pytest_retort.values.score import Finding, Judgement, Score
from pytest_retort.workspace.archive import MAX_FILE_BYTES
from pytest_retort.workspace.copying import copy_entry

LOG = "_agent_stdout.log"
FINDINGS = "findings.jsonl"
# What that tool, and not the agent, put at the top of the folder.
HARNESS_FILES = {
    *("TASK.md", "FEEDBACK.md", "REQUIREMENTS.json", "stack.json", "_meta.json", "scores.json"),
    *("evaluation.md", "assessment.json", "summary", "_judge", "_agent_stderr.log", LOG, FINDINGS),
    *("graphify-out", ".beads", ".retort-regression.json"),
}


def bring_archive(source: Path, launch: Launch, folder: RunFolder) -> Launch:
    """Returns the launch with what the log adds to it."""
    folder.work.mkdir(parents=True)
    paths = [
        path
        for path in authored_files(source)
        if path.parts[0] not in HARNESS_FILES and (source / path).stat().st_size <= MAX_FILE_BYTES
    ]
    for path in paths:
        copy_entry(source, folder.work, path)
    files = files_in(folder.work, launch.language)
    findings = tuple(_findings(source / FINDINGS))
    judge = launch.imported.judge_model if launch.imported else None
    folder.add_score(
        Score(
            lines=sum(file.lines for file in files) if files else None,
            files=files,
            measures=measure_folder(folder.work, launch.language) if files else {},
            judgement=Judgement(model=judge or "unknown", findings=findings) if findings else None,
        )
    )
    launch = replace(launch, archived=True)
    return _bring_log(source / LOG, launch, folder) if _is_plain_file(source / LOG) else launch


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _findings(path: Path) -> Iterator[Finding]:
    for entry in events_in(path.read_bytes()) if _is_plain_file(path) else ():
        yield Finding(
            severity=text(entry.get("severity")),
            kind=text(entry.get("kind")),
            place=text(entry.get("evidence")),
            text=text(entry.get("title")),
        )


def _bring_log(log: Path, launch: Launch, folder: RunFolder) -> Launch:
    shutil.copyfile(log, folder.log)
    steps, usage = read_log(folder.log, model=launch.model)
    if steps:
        write_steps(
            folder.trajectory, steps, usage, agent=launch.agent or "unknown", model=launch.model
        )
    if not (launch.result and usage.tokens):
        return launch
    return replace(launch, result=replace(launch.result, usage=_merged(launch.result.usage, usage)))


def _merged(recorded: Usage, logged: Usage) -> Usage:
    """The log's counts are the fuller: that tool read only its last result. Its cost stands."""
    merged = replace(
        logged,
        turns=logged.turns or recorded.turns,
        peak_context=logged.peak_context or recorded.peak_context,
    )
    if recorded.cost_usd is None:
        return merged
    return replace(merged, cost_usd=recorded.cost_usd, cost_source=recorded.cost_source)
