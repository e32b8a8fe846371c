"""A task's two plots: cost against time, and the spread within each stack."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import median

from pytest_retort.reports.document import Document, Sentence
from pytest_retort.reports.figures import dollars, duration, plural, stack_label
from pytest_retort.reports.marks import is_lower_bound, marks
from pytest_retort.reports.plots import Dot, scatter_plot, strip_plot
from pytest_retort.stats.intervals import pareto_front
from pytest_retort.store.cells import CellResult, Stack

MOST_DOTS = 1500
MOST_STACKS = 16
MOST_DOTS_IN_A_ROW = 60


def cost_against_time(results: Sequence[CellResult]) -> Document:
    verdicts = [result for result in results if result.has_verdict]
    known = [
        result
        for result in verdicts
        if result.duration_seconds and result.cost_usd is not None and result.cost_usd >= 0
        if not is_lower_bound(result)
    ]
    if len(known) < 2:
        return [Sentence("Fewer than two runs have a verdict, a time and a cost to plot.")]
    if not any(result.cost_usd for result in known):
        return [Sentence("Every run of known cost was free, so time alone is plotted.")]
    front = pareto_front((r.duration_seconds or 0, r.cost_usd or 0, r) for r in known if r.passed)
    shown = _thinned(known, MOST_DOTS)
    caption = (
        "Cost against time, on log scales. Solid dots passed and hollow ones failed. Rings mark "
        "the front: the passes that no other beats in both."
    )
    if len(known) < len(verdicts):
        missing = plural(len(verdicts) - len(known), "run")
        caption += f" Not shown: {missing} with a figure that is unknown or only a lower bound."
    if len(shown) < len(known):
        caption += f" The dots are an even sample, {len(shown):,} of {len(known):,}."
    labels = _own_labels({result.stack for result in known})
    dots = [replace(_dot(result), group=labels[result.stack]) for result in shown + front]
    return [scatter_plot(caption, dots, list(map(_dot, front)))]


def spread_within_stacks(results: Sequence[CellResult]) -> Document:
    stacks = defaultdict(list)
    for result in results:
        if result.has_verdict and result.duration_seconds and not result.lacks_first_attempt:
            stacks[result.stack].append(result)
    if sum(map(len, stacks.values())) < 2:
        return []
    most_run = sorted(stacks, key=lambda stack: -len(stacks[stack]))[:MOST_STACKS]
    most_run.sort(key=lambda stack: median(r.duration_seconds or 0 for r in stacks[stack]))
    rows = [
        (label, list(map(_dot, _thinned(stacks[stack], MOST_DOTS_IN_A_ROW))))
        for stack, label in _own_labels(most_run).items()
    ]
    caption = "The time of each run, by stack, on a log scale."
    if len(most_run) < len(stacks):
        caption += f" These are the {len(most_run)} most run of {len(stacks):,} stacks."
    return [strip_plot(caption, rows)]


def _own_labels(stacks: Collection[Stack]) -> dict[Stack, str]:
    """Without the levels that they all share."""
    shared = set.intersection(*map(set, stacks))
    return {
        stack: stack_label(dict(pair for pair in stack if pair not in shared) or dict(stack))
        for stack in stacks
    }


def _thinned(results: Sequence[CellResult], most: int) -> list[CellResult]:
    """Evenly by time, keeping both ends."""
    ordered = sorted(results, key=lambda result: result.duration_seconds or 0)
    return [*ordered[: -1 : math.ceil(len(ordered) / most)], ordered[-1]]


def _dot(result: CellResult) -> Dot:
    figures = f"{result.status}, {duration(result.duration_seconds)}, {dollars(result.cost_usd)}"
    return Dot(
        seconds=result.duration_seconds or 0,
        cost_usd=result.cost_usd or 0,
        passed=result.passed,
        title="; ".join([stack_label(result.levels), figures, *marks(result)]),
        run_id=result.run.id,
    )
