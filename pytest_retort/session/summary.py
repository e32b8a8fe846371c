"""The table at the end of a session."""

from __future__ import annotations

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean

from pytest_retort.reports.document import Column, Table
from pytest_retort.reports.figures import count, dollars, duration, percent, plural, stack_label
from pytest_retort.reports.marks import group_marks
from pytest_retort.reports.render import as_text, printable
from pytest_retort.scheduling.dispatcher import Coordinator, has_unknown_cost
from pytest_retort.scheduling.outcome import latest_result
from pytest_retort.scheduling.state import CellState
from pytest_retort.store.cells import CellResult

COLUMNS = (
    Column("task", "task"),
    Column("stack", "stack"),
    Column("passes", "passes"),
    Column("first_try", "first try"),
    Column("time", "time", duration),
    Column("cost", "cost", dollars),
    Column("tokens", "tokens", count),
    Column("coverage", "coverage", percent),
    Column("notes", "notes"),
)


def summary_lines(coordinator: Coordinator, *, calls_model: bool) -> Iterator[str]:
    stacks: dict[tuple[str, str], list[CellState]] = defaultdict(list)
    for state in coordinator.states.values():
        stacks[state.cell.task.name, stack_label(state.cell.factors)].append(state)
    second_tries = any(run.attempt > 1 for e in coordinator.states.values() for run in e.runs)
    rows = [
        {"task": task, "stack": stack, **_figures(states, second_tries)}
        for (task, stack), states in stacks.items()
    ]
    yield from as_text([Table("stacks", COLUMNS, rows)]).splitlines()
    yield "Figures are means over the runs with a verdict."
    yield _spend(coordinator) + ("" if calls_model else " No model was called.")
    for reason in sorted(coordinator.cut_short):
        yield printable(f"Some cells were not run: {reason}")


def next_step(results_dir: Path, here: Path) -> str:
    folder = str(results_dir.relative_to(here) if results_dir.is_relative_to(here) else results_dir)
    option = "" if folder == ".retort" else f" --dir {shlex.quote(folder)}"
    return f"Next: retort report{option} --output report.html"


def _figures(states: Sequence[CellState], second_tries: bool) -> dict[str, object]:
    results = [latest_result(state) for state in states if state.runs]
    judged = [result for result in results if result.has_verdict]
    others = Counter(result.status for result in results if not result.has_verdict)
    others["not run"] = len(states) - len(results)
    notes = [f"{amount} {status}" for status, amount in others.items() if amount]
    row: dict[str, object] = {
        "passes": f"{sum(result.passed for result in judged)} of {len(judged)}",
        "notes": [*notes, *group_marks(judged)],
    }
    if judged:
        row |= _means(judged)
    if second_tries:
        row["first_try"] = f"{sum(result.first_try for result in judged)} of {len(judged)}"
    return row


def _means(results: Sequence[CellResult]) -> dict[str, float | None]:
    return {
        "time": _mean(result.duration_seconds for result in results),
        "cost": _mean(result.cost_usd for result in results),
        "tokens": _mean(result.tokens for result in results),
        "coverage": _mean(result.run.test_coverage for result in results),
    }


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _spend(coordinator: Coordinator) -> str:
    runs = coordinator.runs.values()
    own = sum((run.cost_usd or 0) + (run.judge_cost_usd or 0) for run in runs)
    unknown = sum(map(has_unknown_cost, runs))
    launches = plural(len(runs), "launch", "launches")
    total = "unknown" if runs and unknown == len(runs) and not own else dollars(own)
    text = f"Total spend: {total} in {launches}; {plural(unknown, 'cost')} unknown."
    if (in_all := coordinator.budget.spent_usd) > own + 1e-9:
        text += f" With earlier sessions: {dollars(in_all)}."
    return text
