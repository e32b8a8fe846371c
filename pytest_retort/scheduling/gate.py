"""The matrix's `expect`: one verdict for a task and stack, from all its replicates."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from pytest_retort.matrix.value import Expectation
from pytest_retort.reports.figures import dollars, duration, percent, plural
from pytest_retort.scheduling.outcome import latest_result
from pytest_retort.scheduling.state import CellState, Outcome
from pytest_retort.store.cells import CellResult
from pytest_retort.values.names import escape, resolved_levels, stack_id


def gate_cases(
    expect: Expectation, states: Iterable[CellState], attempts: int
) -> dict[str, Outcome]:
    """By the name of each case."""
    stacks: dict[str, list[CellState]] = defaultdict(list)
    for state in states:
        parameters = f"{stack_id(state.cell)},expect".lstrip(",")
        stacks[f"{escape(state.cell.task.name)}[{parameters}]"].append(state)
    return {name: _judge(expect, group, attempts) for name, group in stacks.items()}


def _judge(expect: Expectation, states: Sequence[CellState], attempts: int) -> Outcome:
    cell = states[0].cell
    properties = [("experiment", cell.experiment), ("task", cell.task.name)]
    properties += resolved_levels(cell).items()
    whole = [state for state in states if state.runs and not state.owes_second_try(attempts)]
    results = list(map(latest_result, whole))
    results = [result for result in results if result.has_verdict]
    if not results:
        message = "no replicate of this stack has a verdict"
        return Outcome(status="error", message=message, properties=tuple(properties))
    passes = sum(result.passed for result in results)
    rate = passes / len(results)
    properties += [("replicates", str(len(results))), ("pass_rate", str(rate))]
    owed = sum(state.owes_second_try(attempts) for state in states)
    missed, unknown = [], []
    if rate < expect.pass_rate:
        missed.append(
            f"pass_rate: expected at least {percent(expect.pass_rate)}, "
            f"got {percent(rate)} ({passes} of {len(results)})"
        )
    elif owed and passes / (len(results) + owed) < expect.pass_rate:
        unknown.append(
            f"pass_rate: it depends on {plural(owed, 'second try', 'second tries')} still owed"
        )
    for name, show in (("cost_usd", dollars), ("duration_seconds", duration)):
        most, mean = getattr(expect, name), _mean(results, name)
        if mean is not None:
            properties.append((name, str(mean)))
        if most is not None and mean is None:
            unknown.append(f"{name}: expected at most {show(most)}, but a replicate's is unknown")
        elif most is not None and mean is not None and round(mean - most, 9) > 0:
            missed.append(f"{name}: expected a mean of at most {show(most)}, got {show(mean)}")
    status = "failed" if missed else "error" if unknown else "passed"
    return Outcome(status=status, message="\n".join(missed + unknown), properties=tuple(properties))


def _mean(results: Sequence[CellResult], name: str) -> float | None:
    values = [getattr(result, name) for result in results]
    return None if None in values else float(sum(values) / len(values))
