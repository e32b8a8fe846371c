"""The tasks, stacks and runs, as the page's scripts read them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pytest_retort.reports.columns import RESULT_COLUMNS, result_row
from pytest_retort.reports.figures import UNKNOWN, percent, stack_label
from pytest_retort.reports.html.blocks import document_html
from pytest_retort.reports.run_page import REWARD_COLUMN, alone
from pytest_retort.reports.steps import clip
from pytest_retort.reports.whole import Report
from pytest_retort.store.cells import CellResult
from pytest_retort.values.run import CSV_SOURCE

FIGURES = ("duration_seconds", "cost_usd", "tokens", "turns", "lines")
COLUMNS = [
    *(column for column in RESULT_COLUMNS if column.key in FIGURES),
    REWARD_COLUMN,
]
LONGEST_REASON = 300


def page_data(report: Report) -> dict[str, Any]:
    grid, results = report.grid, report.selection.results
    tasks = {row.task: n for n, row in enumerate(grid.rows)}
    # Levels alone do not tell the entrant: the language may be varied on only some tasks.
    kinds = {
        (result.task, result.stack): (result.stack, n)
        for n, each in enumerate(grid.stacks)
        for result in each.results
    }
    stacks = {kind: n for n, kind in enumerate(dict.fromkeys(kinds.values()))}

    def row(result: CellResult, cell: CellResult) -> list[Any]:
        run, cells = result.run, result_row(result, report.sizes)
        cells["reward"] = run.reward
        return [
            *(run.id, tasks[run.task], stacks[kinds[cell.task, cell.stack]], run.status),
            *(clip(run.reason or "", LONGEST_REASON), run.experiment),
            "; ".join(mark for mark in cells["marks"] if mark not in report.marks_of_all),
            [[column.text(cells), column.value(cells)] for column in COLUMNS],
            int(run.imported_from != CSV_SOURCE),
        ]

    return {
        "unknown": UNKNOWN,
        "figures": [{"key": column.key, "title": column.title} for column in COLUMNS],
        "tasks": list(_tasks(report)),
        "entrants": [entrant.label for entrant in grid.stacks],
        "stacks": [
            {"label": stack_label(dict(stack)), "levels": dict(stack), "entrant": entrant}
            for stack, entrant in stacks
        ],
        "runs": [row(result, result) for result in results],
        "otherLaunches": [
            row(alone(run), r) for r in results for run in r.runs if run is not r.run
        ],
    }


def _tasks(report: Report) -> Iterator[dict[str, Any]]:
    for row in report.grid.rows:
        yield {
            "name": row.task,
            "passed": "" if row.pass_rate is None else percent(row.pass_rate),
            "health": row.health,
            "alwaysFails": row.always_fails,
            "description": report.tasks[row.task].description if report.is_suite else "",
            "note": document_html(report.note(row.task)) if report.is_suite else "",
        }
