"""--retort-plan: the cells that would run."""

from __future__ import annotations

from collections import Counter

from pytest_retort.reports.document import Column, Table
from pytest_retort.reports.figures import dollars, duration, plural
from pytest_retort.reports.render import as_text
from pytest_retort.scheduling.plan import SessionPlan
from pytest_retort.scheduling.state import CellState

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


def plan_lines(plan: SessionPlan) -> list[str]:
    rows = [_row(state, plan) for state in plan.states]
    steps = Counter(state.step for state in plan.states)
    to_score = f", and {steps['score']:,} be scored" if steps["score"] else ""
    table = as_text([Table("plan", COLUMNS, rows)])
    return [
        "",
        *table.splitlines(),
        "",
        f"{plural(steps['launch'], 'cell')} would run{to_score}. Nothing was started.",
    ]


def _row(state: CellState, plan: SessionPlan) -> dict[str, object]:
    cell = state.cell
    row = {
        "cell": state.name,
        "agent": cell.agent,
        "model": cell.model,
        "payer": plan.preflight.readiness(cell).payer,
        "cost": plan.forecast.cost_usd(cell),
        "time": plan.forecast.seconds(cell),
        "basis": plan.forecast.basis(cell),
        "resume": STEPS[state.step],
    }
    return {key: value for key, value in row.items() if value is not None}
