"""The leaderboard's rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median
from typing import Any

from pytest_retort.reports.document import Column, Shown, Table
from pytest_retort.reports.figures import (
    count,
    duration,
    fine_dollars,
    number,
    percent,
    plural,
    points,
    times,
)
from pytest_retort.reports.leaderboard.ranking import Entrant, Ranking, Standing
from pytest_retort.reports.marks import group_marks
from pytest_retort.reports.summary import (
    chance_over_k,
    estimate_cells,
    estimate_columns,
    summarise,
    summary_row,
)
from pytest_retort.stats.intervals import any_passes

SCOPE = [
    Column("files_ratio", "files ÷ reference's", times),
    Column("lines_ratio", "lines ÷ reference's", times),
    Column("extra_files", "extra files", number),
]
# People get these without their intervals, which would double the table's width.
PLAIN = {
    "first_try_rate": percent,
    "pass_at_k": percent,
    "pass_k": percent,
    "cost_usd": fine_dollars,
    "duration_seconds": duration,
}
WITHOUT_LOOK_UPS = "pass_rate_without_look_ups"
# A reader of the one line must not miss these. The others are explained under the table.
URGENT_MARKS = ("read hidden files", "looked up", "wrote nothing", "second try lost")


def leaderboard_table(ranking: Ranking) -> Table:
    rows = [
        *(_row(each, ranking) | _ranked(each, ranking) for each in ranking.ranked),
        *(_row(each, ranking) for each in ranking.partial),
        *map(_apart_row, ranking.apart),
    ]
    hidden = {
        key
        for key in (*PLAIN, "cost_per_pass_usd", "against_leader", *(c.key for c in SCOPE))
        if all(Column(key).text(row) in ("", "unknown") for row in rows)
    }
    if not any(result.second_try for each in ranking.ranked for result in each.summary.results):
        hidden.add("first_try_rate")
    if not any(mark.startswith("looked up") for row in rows for mark in row["marks"]):
        hidden.add(WITHOUT_LOOK_UPS)
    if len({row["tasks"] for row in rows}) == 1:
        hidden.add("tasks")
    columns = [replace(c, title=None) if c.key in hidden else c for c in _columns(ranking.k)]
    return Table("leaderboard", columns, rows, wrap=36)


def _columns(k: int) -> list[Column]:
    return [
        Column("rank", "#", count),
        Column("stack", "stack"),
        Column("levels"),
        Column("tasks", "tasks", count),
        Column("n"),
        Column("passes"),
        *estimate_columns("pass_rate", "pass rate", percent),
        *estimate_columns(WITHOUT_LOOK_UPS, "without look-ups", percent),
        *estimate_columns("against_leader", "gap in points", points),
        *estimate_columns("first_try_rate", "first try", percent),
        Column("k"),
        *estimate_columns("pass_at_k", f"pass@{k}", percent),
        *estimate_columns("pass_k", f"pass^{k}", percent),
        *estimate_columns("cost_per_pass_usd", "cost per pass", fine_dollars),
        *estimate_columns("cost_usd", "per run", fine_dollars),
        *estimate_columns("duration_seconds", "time", duration),
        Column("errors", "errors", count),
        *SCOPE,
        *map(Column, ("picks", "front", "cannot_be_told_from", "tasks_to_settle", "marks")),
        Column("remarks", "notes"),
    ]


def _identity(entrant: Entrant) -> dict[str, Any]:
    return {
        "rank": Shown(None, "-"),
        "stack": entrant.label,
        "levels": entrant.levels,
        "errors": sum(result.status == "error" for result in entrant.results),
        "picks": [],
        "front": False,
        "cannot_be_told_from": [],
        "marks": group_marks(entrant.results),
    }


def _row(standing: Standing, ranking: Ranking) -> dict[str, Any]:
    results = standing.summary.results
    row = summary_row(standing.summary) | _identity(standing.entrant)
    row |= {"tasks": len(standing.cells), "remarks": ["not ranked", *_warnings(standing.entrant)]}
    earned = [result for result in results if not any(run.looked_up for run in result.counted)]
    if any(result.has_verdict for result in earned):
        summary = standing.summary if len(earned) == len(results) else summarise(earned)
        row |= estimate_cells(WITHOUT_LOOK_UPS, summary.pass_rate, percent)
    if ranking.k > 1:
        row |= estimate_cells("pass_at_k", chance_over_k(results, ranking.k, any_passes), percent)
        row["k"] = ranking.k
    else:
        row = {key: cell for key, cell in row.items() if not key.startswith("pass_k")}
    if standing.against_leader:
        row |= estimate_cells("against_leader", standing.against_leader, points)
    if standing.is_close:
        row["cannot_be_told_from"] = [ranking.leader.label]
    for key in PLAIN:
        if (value := Column(key).value(row)) is not None:
            row[key] = value
    if standing.summary.cost_per_pass:
        row |= estimate_cells("cost_per_pass_usd", standing.summary.cost_per_pass, fine_dollars)
    for column in SCOPE:
        values = [v for r in results if (v := r.run.measures.get(column.key)) is not None]
        row[column.key] = median(values) if values else None
    return row


def _ranked(standing: Standing, ranking: Ranking) -> dict[str, Any]:
    from pytest_retort.stats.paired import more_to_settle

    has_rivals = len(ranking.ranked) > 1
    holders: dict[str, Sequence[Standing | None]] = {
        "leader": [ranking.leader] if standing.rate else [],
        "cheapest": ranking.priced[:1],
        "cheapest within margin": [ranking.cheapest_within_margin],
        "front": ranking.front,
    }
    picks = [pick for pick, held in holders.items() if standing in held]
    remarks = ["front"] * ("front" in picks and has_rivals) + ["close"] * standing.is_close
    row = {
        "rank": 1 + sum(other.rate > standing.rate + 1e-9 for other in ranking.ranked),
        "picks": picks,
        "front": "front" in picks,
        "remarks": [*remarks, *_warnings(standing.entrant)],
    }
    if standing is ranking.leader:
        row["cannot_be_told_from"] = [other.label for other in ranking.ranked if other.is_close]
    elif standing.is_close and standing.against_leader:
        row["tasks_to_settle"] = more_to_settle(standing.against_leader)
    return row


def _apart_row(entrant: Entrant) -> dict[str, Any]:
    why = "no verdict"
    if judged := [result for result in entrant.results if result.has_verdict]:
        rate = percent(summarise(judged).pass_rate.value)
        why = f"not ranked; passes {rate} of its {plural(len(entrant.cells), 'task')}"
    return _identity(entrant) | {"tasks": 0, "n": 0, "remarks": [why, *_warnings(entrant)]}


def _warnings(entrant: Entrant) -> Iterator[str]:
    others = Counter(r.status for r in entrant.results if not r.has_verdict and r.status != "error")
    yield from (f"{amount:,} {status}" for status, amount in sorted(others.items()))
    yield from (mark for mark in group_marks(entrant.results) if mark.startswith(URGENT_MARKS))
