"""Whether the pass rate has dropped against a baseline: paired by task, pooled across tasks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pytest_retort.reports.document import Column, Document, Sentence, Table
from pytest_retort.reports.figures import count, dollars, duration, listing, plural, stack_label
from pytest_retort.reports.summary import mean_of, whole_cost, whole_time
from pytest_retort.stats.intervals import wilson
from pytest_retort.store.cells import CellResult, Stack

WORSE, NO_WORSE, CANNOT_TELL = "worse", "no worse", "cannot tell"
POWER = 0.8
TRIALS = 400
MOST_MULTIPLE = 1000
SIDES = ("baseline", "now")
SIDE_FIGURES = (
    ("passes", "passes", count),
    ("n", "n", count),
    ("duration_seconds", "time", duration),
    ("cost_usd", "cost", dollars),
)
PAIR_COLUMNS = [
    Column("task", "task"),
    Column("stack", "stack"),
    *(Column(f"{side}_{k}", f"{side}: {t}", show) for side in SIDES for k, t, show in SIDE_FIGURES),
]
ANSWER_COLUMNS = [
    Column(key) for key in ("answer", "change", "low", "high", "margin", "smallest_visible_drop")
]


@dataclass(frozen=True)
class Pair:
    task: str
    stack: Stack
    baseline: list[CellResult]
    now: list[CellResult]


def against_baseline(
    baseline: Sequence[CellResult], now: Sequence[CellResult], margin: float, varied: str = ""
) -> tuple[str, Document]:
    """The answer and its evidence. `varied` is the factor whose levels the two sides are."""
    sides = [[result for result in side if result.has_verdict] for side in (baseline, now)]
    pairs = _pairs(sides, _pairing_factors(sides, varied)) or _pairs(sides, set())
    if not pairs:
        answer = Table("answer", ANSWER_COLUMNS, [{"answer": CANNOT_TELL, "margin": margin}])
        return CANNOT_TELL, [answer, Sentence("Cannot tell: no task has verdicts on both sides.")]
    before, after = _counts([p.baseline for p in pairs]), _counts([p.now for p in pairs])
    change, low, high = map(float, pooled_change(*before, *after))
    verdict = WORSE if high < 0 else NO_WORSE if low > -margin else CANNOT_TELL
    visible = smallest_visible_drop(*before, after[1])
    figures = {"answer": verdict, "change": change, "low": low, "high": high, "margin": margin}
    drop = f"a drop of {margin * 100:g} points"
    meaning = {
        WORSE: "",
        NO_WORSE: f", which rules out {drop}",
        CANNOT_TELL: f", which allows both no drop and {drop}",
    }
    sentences = [
        f"{verdict.capitalize()}: the pass rate changed by {round(change * 100):+} points. The 95% "
        f"interval is {round(low * 100):+} to {round(high * 100):+}{meaning[verdict]}."
    ]
    if visible:
        sentences.append(
            f"With this many runs, a drop must be {visible * 100:.0f} points to be caught reliably."
        )
    elif verdict == CANNOT_TELL:
        sentences.append("These runs are too few to show any drop, even to no passes at all.")
    if verdict == CANNOT_TELL and (multiple := _multiple_to_settle(before, after, margin)):
        sentences.append(f"At these pass rates, {multiple} times as many runs would settle it.")
    if unpaired := sum(map(len, sides)) - sum(len(p.baseline) + len(p.now) for p in pairs):
        alone = {result.task for side in sides for result in side} - {p.task for p in pairs}
        tasks = f", among them all of {listing(sorted(alone))}" if alone else ""
        sentences.append(f"Left out: {plural(unpaired, 'run')} that the other side lacks{tasks}.")
    return verdict, [
        Table("answer", ANSWER_COLUMNS, [figures | {"smallest_visible_drop": visible}]),
        *map(Sentence, sentences),
        Table("pairs", PAIR_COLUMNS, list(map(_row, pairs)), wrap=40),
    ]


def pooled_change(passes: Any, runs: Any, new_passes: Any, new_runs: Any) -> tuple[Any, Any, Any]:
    """Over the last axis: Mantel-Haenszel weights, and Newcombe's interval from Wilson's."""
    weights = runs * new_runs / (runs + new_runs)
    weights = weights / weights.sum()
    old, new = passes / runs, new_passes / new_runs
    (old_low, old_high), (new_low, new_high) = wilson(old, runs), wilson(new, new_runs)
    change = (weights * (new - old)).sum(axis=-1)
    down = (weights**2 * ((new - new_low) ** 2 + (old_high - old) ** 2)).sum(axis=-1) ** 0.5
    up = (weights**2 * ((new_high - new) ** 2 + (old - old_low) ** 2)).sum(axis=-1) ** 0.5
    return change, change - down, change + up


def smallest_visible_drop(passes: Any, runs: Any, new_runs: Any) -> float | None:
    """By simulation: the new side's rates fall in proportion until it is mostly called worse."""
    import numpy as np

    generator = np.random.default_rng(0)
    for share in np.linspace(0.99, 0, 100):
        rates = passes / runs * share
        drawn = generator.binomial(new_runs, rates, size=(TRIALS, len(runs)))
        if np.mean(pooled_change(passes, runs, drawn, new_runs)[2] < 0) >= POWER:
            return -float(pooled_change(passes, runs, rates * new_runs, new_runs)[0])
    return None


def _multiple_to_settle(
    before: tuple[Any, Any], after: tuple[Any, Any], margin: float
) -> int | None:
    for multiple in range(2, MOST_MULTIPLE):
        _, low, high = pooled_change(*(multiple * counts for counts in (*before, *after)))
        if high < 0 or low > -margin:
            return multiple
    return None


def _counts(groups: Sequence[Sequence[CellResult]]) -> tuple[Any, Any]:
    import numpy as np

    passes = [sum(result.passed for result in group) for group in groups]
    return np.array(passes), np.array([len(group) for group in groups])


def _pairing_factors(sides: Sequence[Sequence[CellResult]], varied: str) -> set[str]:
    """Those that vary within a side, so that a change in their mix is not read as a drop."""
    factors = set()
    for side in sides:
        levels = defaultdict(set)
        for stack in {result.stack for result in side}:
            for factor, level in stack:
                levels[factor].add(level)
        factors |= {factor for factor, seen in levels.items() if len(seen) > 1}
    return factors - {varied} - ({"agent"} if varied == "model" else set())


def _pairs(sides: Sequence[Sequence[CellResult]], factors: set[str]) -> list[Pair]:
    groups: dict[tuple[str, Stack], list[list[CellResult]]] = defaultdict(lambda: [[], []])
    for position, side in enumerate(sides):
        for result in side:
            stack = tuple(pair for pair in result.stack if pair[0] in factors)
            groups[result.task, stack][position].append(result)
    return [Pair(*key, *groups[key]) for key in sorted(groups) if all(groups[key])]


def _row(pair: Pair) -> dict[str, Any]:
    row: dict[str, Any] = {"task": pair.task}
    if pair.stack:
        row["stack"] = stack_label(dict(pair.stack))
    for side, results in zip(SIDES, (pair.baseline, pair.now), strict=True):
        time, cost = mean_of(results, whole_time), mean_of(results, whole_cost)
        row[f"{side}_passes"] = sum(result.passed for result in results)
        row[f"{side}_n"] = len(results)
        row[f"{side}_duration_seconds"] = time and time.value
        row[f"{side}_cost_usd"] = cost and cost.value
    return row
