"""Two runs side by side."""

from __future__ import annotations

from pytest_retort.reports.columns import RESULT_COLUMNS, Sizes, result_row, transposed
from pytest_retort.reports.document import Column, Document, Heading, Sentence, Table
from pytest_retort.reports.marks import caveats
from pytest_retort.reports.records import explained
from pytest_retort.reports.run_page import MOST_LOG_LINES, journal_of
from pytest_retort.reports.steps import agent_steps, clip, condensed_log, habits
from pytest_retort.store.cells import CellResult

DIFFERENCE_COLUMNS = [
    Column("id", "id"),
    Column("first", "met by the first"),
    Column("second", "met by the second"),
    Column("text", "requirement"),
]


def two_runs_document(first: CellResult, second: CellResult, sizes: Sizes) -> Document:
    results = {"first": first, "second": second}
    rows = {title: result_row(result, sizes) for title, result in results.items()}
    columns = [Column("task", "task") if c.key == "task" else c for c in RESULT_COLUMNS]
    document: Document = [transposed("runs", columns, rows), *explained(results)]
    if first.task == second.task:
        document.append(Table("differences", DIFFERENCE_COLUMNS, _differences(first, second)))
    for title, result in results.items():
        if steps := agent_steps(result.run):
            log = condensed_log(steps, MOST_LOG_LINES)
            document += [Heading(f"The {title} run", 2), *habits(steps), log]
    return document + list(map(Sentence, caveats([first, second])))


def _differences(first: CellResult, second: CellResult) -> list[dict[str, object]]:
    one, two = (journal_of(result.run)[1] for result in (first, second))
    if not (one and two):
        return []
    met = {result.id: result.met for result in two.requirements}
    return [
        {
            "id": result.id,
            "first": result.met,
            "second": met[result.id],
            "text": clip(result.text, 80),
        }
        for result in one.requirements
        if met.get(result.id, result.met) != result.met
    ]
