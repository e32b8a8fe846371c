"""Taking the measures. Whatever goes wrong here is a NULL with its reason, and never a verdict."""

from __future__ import annotations

import math
from collections.abc import Sequence

from pytest_retort.errors import RetortError
from pytest_retort.scoring.measures.protocol import Measure, Work
from pytest_retort.values.score import Measurement, WrittenFile
from pytest_retort.workspace.changes import changes
from pytest_retort.workspace.layout import Workspace

# Text that a tool wrote.
LOCK_FILES = (
    *("*.lock", "*.lockb", "go.sum", "go.work.sum", "package-lock.json", "pnpm-lock.yaml"),
    *("Package.resolved", "packages.lock.json", "*.log", "coverage.xml", "coverage.out"),
)


def written_files(workspace: Workspace) -> tuple[WrittenFile, ...]:
    return tuple(
        WrittenFile(
            path=str(change.path),
            lines=change.lines,
            is_test=workspace.language.is_test(change.path),
        )
        for change in changes(workspace)
        if change.kind != "removed"
        and change.lines is not None
        and not any(map(change.path.match, LOCK_FILES))
    )


def take_measures(measures: Sequence[Measure], work: Work) -> dict[str, Measurement]:
    taken: dict[str, Measurement] = {}
    for measure in measures:
        try:
            values = measure.measure(work)
            taken |= {name: _measurement(values.get(name)) for name in measure.names}
        except Exception as error:
            taken |= dict.fromkeys(measure.names, Measurement(reason=describe(error)))
    return taken


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, RetortError) else f"{type(error).__name__}: {error}"


def _measurement(value: float | Measurement | None) -> Measurement:
    if isinstance(value, Measurement):
        return value
    if value is None or not math.isfinite(value):
        return Measurement(reason="the measure gave no figure")
    return Measurement(value=float(value))
