"""Prove, before any spend, that a task's checks can be collected and their fixtures had."""

from __future__ import annotations

import tempfile
from pathlib import Path

from pytest_retort.errors import BadInput, MissingProgram, Place
from pytest_retort.scoring.checks.launch import started_child
from pytest_retort.scoring.checks.values import Breakage
from pytest_retort.scoring.checks.wire import Call
from pytest_retort.values.task import Task

COLLECTION_SECONDS = 120


def prove_importable(task: Task) -> None:
    """Raises BadInput for a broken check, and MissingProgram for a fixture that cannot run here."""
    if task.checks_folder is None:
        return
    # Not cached: the answer also depends on what is installed, and takes a quarter of a second.
    with (
        tempfile.TemporaryDirectory(prefix="retort-") as folder,
        started_child(task.checks_folder.resolve(), ["--setup-plan"], Path(folder, "log")) as child,
    ):
        report = child.serve(_refuse, COLLECTION_SECONDS)
    if not isinstance(report, Breakage):
        return
    if report.missing_program:
        raise MissingProgram(f"{task.name}: {report.problem}")
    raise BadInput(
        f"{report.problem.rstrip('.')}.",
        cure="Checks may import the standard library, installed packages and modules beside them, "
        "but never the solution: see docs/checks.md.",
        place=Place(report.file or task.checks_folder, report.line),
    )


def _refuse(call: Call) -> None:
    raise BadInput(f"a check asked for {call.name!r} while it was being collected.")
