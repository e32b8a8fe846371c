"""A group of results in figures: passing, time and cost, each with its n and interval."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pytest_retort.reports.document import Column, Shown
from pytest_retort.reports.figures import count, dollars, duration, percent
from pytest_retort.reports.marks import group_marks, is_lower_bound
from pytest_retort.stats.intervals import Estimate, all_pass, rate_of, ratio_of_sums
from pytest_retort.store.cells import CellResult

RELIABILITY_RUNS = 3

Figure = Callable[[CellResult], float | None]


def whole_time(result: CellResult) -> float | None:
    return None if result.lacks_first_attempt else result.duration_seconds


def whole_cost(result: CellResult) -> float | None:
    return None if is_lower_bound(result) else result.cost_usd


@dataclass(frozen=True, kw_only=True)
class Summary:
    results: Sequence[CellResult]
    pass_rate: Estimate
    first_try_rate: Estimate
    reliability: Estimate | None
    time: Estimate | None
    cost: Estimate | None
    cost_per_pass: Estimate | None


def summarise(results: Sequence[CellResult], k: int = RELIABILITY_RUNS) -> Summary:
    """Of results with a verdict. Each stack weighs the same, however often it was run."""
    weights = _weights(results)
    pass_rate = rate_of([result.passed for result in results], weights)
    return Summary(
        results=results,
        pass_rate=pass_rate,
        first_try_rate=rate_of([result.first_try for result in results], weights),
        reliability=_reliability(results, k),
        time=mean_of(results, whole_time),
        cost=mean_of(results, whole_cost),
        cost_per_pass=mean_of(results, whole_cost, per_pass=True),
    )


def mean_of(
    results: Sequence[CellResult], figure: Figure, *, per_pass: bool = False
) -> Estimate | None:
    known = [result for result in results if figure(result) is not None]
    pairs = list(zip(known, _weights(known), strict=True))
    return ratio_of_sums(
        [weight * (figure(result) or 0) for result, weight in pairs],
        [weight * (result.passed or not per_pass) for result, weight in pairs],
    )


def estimate_columns(key: str, title: str, show: Callable[[Any], str]) -> list[Column]:
    return [Column(key, title, show), *(Column(f"{key}_{part}") for part in ("low", "high", "n"))]


def estimate_cells(
    key: str, estimate: Estimate | None, show: Callable[[Any], str], n: int | None = None
) -> dict[str, Any]:
    """`n` is the row's own: an estimate from fewer says so."""
    if estimate is None:
        return {key: None}
    details = [] if estimate.low is None else [f"{show(estimate.low)} to {show(estimate.high)}"]
    details += [f"n={estimate.n}"] if n not in (None, estimate.n) else []
    text = show(estimate.value) + (f" ({', '.join(details)})" if details else "")
    return {
        key: Shown(estimate.value, text),
        f"{key}_low": estimate.low,
        f"{key}_high": estimate.high,
        f"{key}_n": estimate.n,
    }


def summary_columns(k: int = RELIABILITY_RUNS) -> list[Column]:
    return [
        Column("n", "n", count),
        Column("passes"),
        *estimate_columns("pass_rate", "pass rate", percent),
        *estimate_columns("first_try_rate", "at the first try", percent),
        *estimate_columns("pass_k", f"pass^{k}", percent),
        *estimate_columns("duration_seconds", "mean time", duration),
        *estimate_columns("cost_usd", "cost per run", dollars),
        *estimate_columns("cost_per_pass_usd", "cost per pass", dollars),
        Column("marks", "marks"),
    ]


def summary_row(summary: Summary) -> dict[str, Any]:
    results, n = summary.results, len(summary.results)
    passes = sum(result.passed for result in results)
    row: dict[str, Any] = {"n": n, "passes": passes, "marks": group_marks(results)}
    row |= estimate_cells("pass_rate", summary.pass_rate, percent)
    row |= estimate_cells("first_try_rate", summary.first_try_rate, percent)
    if summary.first_try_rate == summary.pass_rate:
        row["first_try_rate"] = Shown(summary.pass_rate.value, "")
    if summary.reliability:
        row |= estimate_cells("pass_k", summary.reliability, percent, n)
    row |= estimate_cells("duration_seconds", summary.time, duration, n)
    row |= estimate_cells("cost_usd", summary.cost, dollars, n)
    row |= estimate_cells("cost_per_pass_usd", summary.cost_per_pass, dollars, n)
    if not passes:
        row["cost_per_pass_usd"] = Shown(None, "no pass")
    return lower_bounds(results) | {key: cell for key, cell in row.items() if cell is not None}


def lower_bounds(results: Sequence[CellResult]) -> dict[str, Any]:
    """What people see where there is no whole figure. JSON has null: a bound is no mean."""
    cells: dict[str, Any] = {"cost_per_pass_usd": None}
    for key, show in (("duration_seconds", duration), ("cost_usd", dollars)):
        known = [value for result in results if (value := getattr(result, key)) is not None]
        cells[key] = Shown(None, f"≥ {show(sum(known) / len(known))}") if known else None
    return cells


def sampling_notes(results: Sequence[CellResult]) -> Iterator[str]:
    if left_out := Counter(result.status for result in results if not result.has_verdict):
        parts = ", ".join(f"{amount:,} {status}" for status, amount in sorted(left_out.items()))
        yield f"Left out of rates and means, as they have no verdict: {parts}."
    if any(result.run.raced or result.status == "capped" for result in results):
        yield (
            "These data are biased by a race: it stops dear or slow runs, and repeats the "
            "promising stacks more, so the finished runs look better than their stacks are."
        )


def _weights(results: Sequence[CellResult]) -> list[float]:
    sizes = Counter((result.task, result.stack) for result in results)
    return [1 / sizes[result.task, result.stack] for result in results]


def _reliability(results: Sequence[CellResult], k: int) -> Estimate | None:
    """The mean over stacks, if each has k runs, with an interval drawn from the pass rate's."""
    sizes = Counter(result.stack for result in results)
    passes = Counter(result.stack for result in results if result.passed)
    chances = [all_pass(passes[stack], n, k) for stack, n in sizes.items()]
    if None in chances:
        return None
    value = sum(chance or 0 for chance in chances) / len(chances)
    rate = rate_of([result.passed for result in results], _weights(results))
    low, high = (rate.low or 0) ** k, (rate.high or 0) ** k
    if len(sizes) > 1:
        high = rate.high or 0  # stacks may differ: if each always or never passes, pass^k is pass^1
    return Estimate(value, len(results), min(low, value), max(high, value))
