"""Whether a level of `tooling` was used at all: "did not help" is not "was not used"."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from pytest_retort.reports.document import Column, Document, Sentence, Table
from pytest_retort.reports.figures import count, dollars, duration, plural
from pytest_retort.reports.marks import group_marks, is_lower_bound
from pytest_retort.store.cells import CellResult

COLUMNS = [
    Column("task"),
    Column("tooling", "tooling"),
    Column("used", "was used"),
    Column("runs", "runs", count),
    Column("passes", "passes", count),
    Column("duration_seconds", "median time", duration),
    Column("cost_usd", "median cost", dollars),
    Column("marks", "marks"),
]


def tool_use_document(results: Sequence[CellResult]) -> Document:
    """Empty when no run was given any tooling."""
    groups: dict[str, dict[bool | None, list[CellResult]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        if result.has_verdict and result.run.tooling not in (None, "none"):
            groups[str(result.run.tooling)][_was_used(result)].append(result)
    document: Document = []
    rows = []
    for tooling, by_use in sorted(groups.items()):
        used, unused = len(by_use.get(True, ())), len(by_use.get(False, ()))
        document.append(Sentence(_summary(tooling, used, unused)))
        rows += [_row(tooling, use, by_use[use]) for use in (True, False, None) if use in by_use]
    return [*document, Table("tool_use", COLUMNS, rows)] if rows else []


def _was_used(result: CellResult) -> bool | None:
    return any(run.tool_used for run in result.counted) or result.run.tool_used


def _summary(tooling: str, used: int, unused: int) -> str:
    if not used and not unused:
        return f"Whether {tooling} was used is unknown, so no effect may mean no use."
    if not used:
        return f"{tooling} was not used in {plural(unused, 'run')}: they cannot show if it helps."
    return (
        f"{tooling} was used in {used:,} of the {plural(used + unused, 'run')} that show its use."
    )


def _row(tooling: str, used: bool | None, results: Sequence[CellResult]) -> dict[str, object]:
    whole = [result for result in results if not is_lower_bound(result)]
    seconds = [result.duration_seconds for result in whole if result.duration_seconds is not None]
    costs = [result.cost_usd for result in whole if result.cost_usd is not None]
    return {
        "task": results[0].task,
        "tooling": tooling,
        "used": used,
        "runs": len(results),
        "passes": sum(result.passed for result in results),
        "duration_seconds": median(seconds) if seconds else None,
        "cost_usd": median(costs) if costs else None,
        "marks": group_marks(results),
    }
