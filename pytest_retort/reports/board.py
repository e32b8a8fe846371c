"""The leaderboard as a report shows it: each caveat beside the figure that it touches."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pytest_retort.reports.document import Column, Shown, Table
from pytest_retort.reports.figures import UNKNOWN, plural
from pytest_retort.reports.leaderboard.ranking import Entrant, Ranking
from pytest_retort.reports.leaderboard.table import leaderboard_table
from pytest_retort.reports.links import runs_link
from pytest_retort.reports.marks import MEANINGS

MOST_ROWS = 10
COST, TIME = "cost_per_pass_usd", "duration_seconds"
BRIEF = ("rank", "stack", "pass_rate", "pass_rate_without_look_ups", COST, TIME)
# Any other mark bears on the pass rate.
TOUCHES = {
    "second try": (),
    "second try only": (COST, TIME),
    "capped": (COST, TIME),
    "paused": (TIME,),
    "partial usage": (COST,),
    "list price": (COST,),
    "cost gap": (COST,),
    "usage gap": (COST,),
}


def with_caveats(
    row: Mapping[str, Any], columns: Sequence[Column], said_above: Sequence[str]
) -> dict[str, Any]:
    """Of a row that sums up results. `said_above` are the marks that every run has."""
    caveats: dict[str, list[str]] = {"pass_rate": [], COST: [], TIME: []}
    for text in row.get("marks", ()):
        mark = text if text in MEANINGS else text.rpartition(" (")[0]
        for key in () if mark in said_above else TOUCHES.get(mark, ("pass_rate",)):
            caveats[key].append(text)
    if row.get("errors"):
        caveats["pass_rate"].append(f"{plural(row['errors'], 'error')} left out")
    return dict(row) | {
        column.key: Shown(column.value(row), column.text(row), caveat="; ".join(found))
        for column in columns
        if (found := caveats.get(column.key)) and column.text(row) not in ("", UNKNOWN)
    }


def marks_beside_figures(table: Table, said_above: Sequence[str]) -> Table:
    """In place of a column of marks, where each row sums up results."""
    if table.name not in ("best", "levels", "pooled"):
        return table
    rows = [with_caveats(row, table.columns, said_above) for row in table.rows]
    columns = [Column(c.key) if c.key == "marks" else c for c in table.columns]
    return replace(table, rows=rows, columns=columns)


def whole_board(ranking: Ranking, said_above: Sequence[str]) -> Table:
    table = leaderboard_table(ranking)
    rows = [
        with_caveats(row, table.columns, said_above)
        | {"stack": Shown(row["stack"], row["stack"], runs_link(stack=row["stack"]))}
        for row in table.rows
    ]
    return replace(table, rows=rows)


def brief_board(whole: Table, ranking: Ranking, pick: Entrant | None) -> Table:
    """The first rows and the pick's. Of equal pass rates, the best proven comes first."""
    ranked = list(zip((each.entrant for each in ranking.ranked), whole.rows, strict=False))
    ranked.sort(key=lambda pair: (pair[1]["rank"], -round(pair[1]["pass_rate_low"], 2)))
    shown = [pair for n, pair in enumerate(ranked) if n < MOST_ROWS or pair[0] is pick]
    rows = [{**row, "is_pick": entrant is pick} for entrant, row in shown]
    columns = [column for column in whole.columns if column.key in BRIEF]
    return Table("board", columns, rows, is_data=False).without_unknown()
