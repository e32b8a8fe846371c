"""--retort-plan: the cells that would run."""

from __future__ import annotations

from collections import Counter

from pytest_retort.reports.document import Column, Table
from pytest_retort.reports.figures import dollars, duration, plural
from pytest_retort.reports.render import as_text
from pytest_retort.running.opening import Opening
from pytest_retort.running.orders import Entry

COLUMNS = (
    Column("cell", "cell"),
    Column("agent", "agent"),
    Column("model", "model"),
    Column("payer", "paid by"),
    Column("cost", "cost", dollars),
    Column("time", "time", duration),
    Column("basis", "forecast from"),
    Column("resume", "on resume"),
)
STEPS = {"launch": "", "score": "score the archive", "report": "keep the verdict"}


def plan_lines(opening: Opening) -> list[str]:
    rows = [_row(entry, opening) for entry in opening.entries]
    steps = Counter(entry.step for entry in opening.entries)
    to_score = f", and {steps['score']:,} be scored" if steps["score"] else ""
    table = as_text([Table("plan", COLUMNS, rows)])
    return [
        "",
        *table.splitlines(),
        "",
        f"{plural(steps['launch'], 'cell')} would run{to_score}. Nothing was started.",
    ]


def _row(entry: Entry, opening: Opening) -> dict[str, object]:
    cell = entry.cell
    row = {
        "cell": entry.name,
        "agent": cell.agent,
        "model": cell.model,
        "payer": opening.briefing.readiness(cell).payer,
        "cost": opening.forecast.cost_usd(cell),
        "time": opening.forecast.seconds(cell),
        "basis": opening.forecast.basis(cell),
        "resume": STEPS[entry.step],
    }
    return {key: value for key, value in row.items() if value is not None}
