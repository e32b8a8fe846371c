"""Proving, before any spend, that a task's checks can be collected on this machine."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pytest_retort.errors import BadInput, MissingProgram, Place, RetortError
from pytest_retort.scoring.checks.run import started_checks
from pytest_retort.scoring.checks.values import ChecksError, ChecksResult
from pytest_retort.scoring.checks.wire import ParentCall
from pytest_retort.trees import temporary_folder
from pytest_retort.values.task import Task

COLLECTION_SECONDS = 120


def prove_importable(task: Task) -> None:
    """Raises BadInput for a broken check, and MissingProgram for a fixture that cannot run here."""
    if task.checks_folder is None:
        return
    # Not cached: the answer also depends on what is installed, and takes a quarter of a second.
    with temporary_folder() as scratch:
        report = _planned(task.checks_folder.resolve(), Path(scratch))
    if not isinstance(report, ChecksError):
        return
    if report.missing_program:
        raise MissingProgram(f"{task.name}: {report.problem}")
    raise BadInput(
        f"{report.problem.rstrip('.')}.",
        cure="Checks may import the standard library, installed packages and modules beside them, "
        "but never the solution: see docs/tasks.md.",
        place=Place(report.file or task.checks_folder, report.line),
    )


def importable_among(folders: Sequence[Path]) -> set[Path]:
    """Those that one process finds sound. The others are in doubt, and need `prove_importable`."""
    with suppress(RetortError, OSError, UnicodeError), temporary_folder() as scratch:
        listing = Path(scratch, "folders")
        listing.write_text("\0".join(map(str, folders)), encoding="utf-8")
        if isinstance(report := _planned(listing, Path(scratch)), ChecksResult):
            return {Path(case.id) for case in report.cases}
    return set()


def _planned(checks: Path, scratch: Path) -> ChecksResult | ChecksError:
    with started_checks(checks, ["--setup-plan"], scratch / "log") as child:
        return child.serve(_refuse, COLLECTION_SECONDS)


def _refuse(call: ParentCall) -> None:
    raise BadInput(f"a check asked for {call.name!r} while it was being collected.")
