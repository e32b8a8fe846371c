"""One table with the pick for each task and language."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from pytest_retort.reports.best import RELIABLE
from pytest_retort.reports.board import with_caveats
from pytest_retort.reports.document import Column, Document, Sentence, Shown, Table
from pytest_retort.reports.figures import duration, fine_dollars, percent
from pytest_retort.store.cells import CellResult

PREFERRED = ("cheapest proven", "cheapest", "fastest proven", "fastest")
COLUMNS = [
    Column("task", "task"),
    Column("language", "language"),
    Column("stack", "pick"),
    Column("pass_rate", "passed", percent),
    Column("cost_per_pass_usd", "cost per pass", fine_dollars),
    Column("duration_seconds", "time", duration),
    Column("evidence", "evidence"),
]


def picks_document(
    tasks: Mapping[str, Sequence[CellResult]],
    best: Mapping[str, Document],
    said_above: Sequence[str],
) -> Document:
    """`best` has each task's `best_document`."""
    rows = []
    for task, results in tasks.items():
        found = defaultdict(list)
        for table in (block for block in best[task] if isinstance(block, Table)):
            for row in table.rows:
                found[row["language"]].append(row)
        languages = {result.run.language for result in results if result.has_verdict}
        for language in sorted(languages, key=str):
            pick = with_caveats(_pick(found[language]), COLUMNS, said_above)
            rows.append({"task": task, "language": language, **pick})
    if not rows:
        return []
    rule = (
        f"The cheapest stack that passed at least {percent(RELIABLE)} of its runs, preferring one "
        "with enough runs to show it. A task's own section has the fastest too."
    )
    return [Sentence(rule), Table("picks", COLUMNS, rows, wrap=36)]


def _pick(rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    row = next((row for pick in PREFERRED for row in rows if pick in row["picks"].value), None)
    if row is None:
        return {"stack": Shown(None, "no reliable stack with known figures")}
    return {
        **{key: row[key] for key in ("stack", "evidence", "marks")},
        **{key: Column(key).value(row) for key in ("cost_per_pass_usd", "duration_seconds")},
        "pass_rate": Shown(row["pass_rate"].value, f"{row['passes']:,} of {row['n']:,}"),
    }
