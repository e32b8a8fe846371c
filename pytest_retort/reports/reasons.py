"""Why runs did not pass, the commonest reason first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from pytest_retort.reports.document import Column, Document, Sentence, Table
from pytest_retort.reports.figures import count, plural
from pytest_retort.reports.steps import clip
from pytest_retort.store.cells import CellResult

MOST_REASONS = 10
COLUMNS = [
    Column("task"),
    Column("status", "status"),
    Column("runs", "runs", count),
    Column("reason", "reason"),
    Column("run", "seen in"),
]


def reasons_document(results: Sequence[CellResult]) -> Document:
    """Of one task's results. Empty when all passed."""
    ids: dict[tuple[str, str], list[str]] = defaultdict(list)
    for result in results:
        if not result.passed:
            ids[result.status, clip(result.run.reason or "", 120)].append(result.run.id)
    rows = [
        {
            "task": results[0].task,
            "status": status,
            "runs": len(runs),
            "reason": reason,
            "run": runs[-1],
        }
        for (status, reason), runs in sorted(ids.items(), key=lambda pair: -len(pair[1]))
    ]
    document: Document = [Table("reasons", COLUMNS, rows[:MOST_REASONS], wrap=60)] if rows else []
    if rest := rows[MOST_REASONS:]:
        document.append(Sentence(f"And {plural(len(rest), 'rarer reason')}."))
    return document
