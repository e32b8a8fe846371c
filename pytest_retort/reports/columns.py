"""The figures of one result, as every table of runs names and shows them."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pytest_retort.reports.document import Column, Shown, Table
from pytest_retort.reports.figures import (
    count,
    dollars,
    duration,
    number,
    percent,
    ratio_of,
    stack_label,
    times,
)
from pytest_retort.reports.marks import is_lower_bound, marks
from pytest_retort.store.cells import CellResult
from pytest_retort.values.run import Run

OVER_BUILT = 3  # times the median
MEASURES = [
    Column("files", "files", count),
    Column("source_lines", "source lines", count),
    Column("test_lines", "test lines", count),
    Column("comment_lines", "comment lines", count),
    Column("dependencies", "dependencies", count),
    Column("function_length", "longest function", number),
    Column("complexity", "highest complexity", number),
    Column("repeated_lines", "repeated lines", count),
    Column("duplication", "duplication", percent),
    Column("lint_findings", "lint findings", count),
    Column("lint_per_kloc", "lint findings per 1,000 lines", number),
    Column("code_quality", "code quality", "{:.2f}".format),
    Column("maintainability", "maintainability", "{:.2f}".format),
]
RESULT_COLUMNS = [
    Column("id", "run"),
    Column("task"),
    Column("stack", "stack"),
    Column("levels"),
    Column("experiment", "experiment"),
    Column("replicate", "replicate", count),
    Column("day", "date"),
    Column("started_at"),
    Column("status", "status"),
    Column("duration_seconds", "time", duration),
    Column("cost_usd", "cost", dollars),
    Column("tokens", "tokens", count),
    Column("turns", "turns", count),
    Column("requirement_coverage", "requirements met", percent),
    Column("tests_passed", "own tests passed", count),
    Column("test_coverage", "line coverage", percent),
    Column("lines", "lines", count),
    Column("relative_size", "size against other passes", times),
    *MEASURES,
    Column("marks", "marks"),
]


class Sizes:
    """Compares within one language, since a line of C is not a line of Python."""

    def __init__(self, runs: Iterable[Run]) -> None:
        self._lines: dict[tuple[str, str | None], list[int]] = defaultdict(list)
        for run in runs:
            if run.status == "passed" and run.lines is not None:
                self._lines[run.task, run.language].append(run.lines)
        for lines in self._lines.values():
            lines.sort()

    def relative(self, run: Run) -> float | None:
        """Its lines ÷ the median of the other passes'."""
        lines = self._lines.get((run.task, run.language), [])
        if run.lines is None:
            return None
        own = bisect_left(lines, run.lines) if run.status == "passed" else len(lines)
        others = len(lines) - (run.status == "passed")
        if others < 1:
            return None
        low, high = (lines[index + (index >= own)] for index in ((others - 1) // 2, others // 2))
        return ratio_of(run.lines, (low + high) / 2)

    def is_over_built(self, run: Run) -> bool:
        return run.status == "passed" and (self.relative(run) or 0) >= OVER_BUILT


def result_row(result: CellResult, sizes: Sizes) -> dict[str, Any]:
    run = result.run
    own = result if result.counted else run  # an error has figures too, though not the stack's
    is_timed_in_part = result.status == "capped" or result.lacks_first_attempt
    is_bound = is_lower_bound(result) or run.usage_partial
    return {
        **run.measures,
        "id": run.id,
        "task": run.task,
        "stack": stack_label(result.levels),
        "levels": result.levels,
        "experiment": run.experiment,
        "replicate": run.replicate,
        "day": run.started_at and run.started_at[:10],
        "started_at": run.started_at,
        "status": run.status,
        "duration_seconds": _at_least(own.duration_seconds, duration, is_timed_in_part),
        "cost_usd": _at_least(own.cost_usd, dollars, is_bound),
        "tokens": _at_least(own.tokens, count, is_bound),
        "turns": own.turns,
        "requirement_coverage": run.requirement_coverage,
        "tests_passed": run.tests_passed,
        "test_coverage": run.test_coverage,
        "lines": run.lines,
        "relative_size": sizes.relative(run),
        "marks": marks(result) + (["over-built"] if sizes.is_over_built(run) else []),
    }


def transposed(name: str, columns: Sequence[Column], rows: dict[str, dict[str, Any]]) -> Table:
    """A few wide rows, each under its title, that people read as columns.

    A figure that no row knows is left out for them, but for time and cost, whose absence matters.
    """
    kept = [
        column
        if column.key in ("duration_seconds", "cost_usd")
        or any(column.value(row) is not None for row in rows.values())
        else Column(column.key)
        for column in columns
    ]
    return Table(name, kept, list(rows.values()), row_titles=tuple(rows), wrap=76 // len(rows))


def _at_least(value: float | None, show: Callable[[float], str], is_bound: bool) -> object:
    return Shown(value, f"≥ {show(value)}") if is_bound and value else value
