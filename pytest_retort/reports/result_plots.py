"""The plots of results: pass rate against cost, cost against time, and the spread of times."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from statistics import median
from string import ascii_uppercase

from pytest_retort.reports.best import RELIABLE
from pytest_retort.reports.document import Document, Sentence
from pytest_retort.reports.figures import (
    dollars,
    duration,
    fine_dollars,
    listing,
    percent,
    plural,
    stack_label,
)
from pytest_retort.reports.leaderboard.ranking import Ranking, Standing
from pytest_retort.reports.links import run_link, runs_link
from pytest_retort.reports.marks import is_lower_bound, marks
from pytest_retort.reports.pairing import rate_in
from pytest_retort.reports.plots import Dot, LogAxis, scatter_plot, strip_plot
from pytest_retort.reports.stacks import short_labels
from pytest_retort.stats.intervals import Estimate, pareto_front
from pytest_retort.store.cells import CellResult, Stack, varying

MOST_RUN_DOTS = 80  # more would hide one another, so each stack gets one
MOST_LABELLED = 6  # with more stacks, only the front is
MOST_WITH_INTERVALS = 30
MOST_STACKS = 16
MOST_DOTS_IN_A_ROW = 60


def rate_against_cost(ranking: Ranking) -> Document:
    """Or against time, where no pass is known to have cost anything."""
    is_paid = any(standing.cost_per_pass for standing in ranking.priced)

    def price(standing: Standing) -> Estimate | None:
        return standing.summary.cost_per_pass if is_paid else standing.summary.time

    known = {s: x.value for s in ranking.ranked if (x := price(s)) and (is_paid or x.value > 0)}
    if len(known) < 2:
        return []
    best_proven = sorted(known, key=lambda standing: -(standing.summary.pass_rate.low or 0))
    front = pareto_front((-round(each.rate, 9), known[each], each) for each in best_proven)
    dots = [_stack_dot(standing, x, standing in front, len(known)) for standing, x in known.items()]
    noun, unit = ("cost per pass", "cost") if is_paid else ("time of a run", "time")
    caption = (
        f"Pass rate against {noun}. The front, which no other stack beats in both: "
        f"{listing(standing.name for standing in front)}."
    )
    if missing := len(ranking.ranked) - len(known):
        why = "no pass or no known cost" if is_paid else "no known time"
        caption += f" Not shown: {plural(missing, 'stack')} with {why}."
    across = LogAxis(f"{noun} (log scale)", list(known.values()), unit, room=2)
    return [scatter_plot(caption, dots, across, None, _factors([dot.levels for dot in dots]))]


def cost_against_time(results: Sequence[CellResult]) -> Document:
    """Of one task's results."""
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
    if len(known) > MOST_RUN_DOTS:
        dots = list(map(_median_dot, _by_stack(known).values()))
        caption = (
            "Each stack's median cost against its median time. Solid dots passed at least "
            f"{percent(RELIABLE)} of their runs."
        )
    else:
        dots = list(map(_run_dot, known))
        caption = "Each run's cost against its time. Solid dots passed."
    front = pareto_front((dot.x, dot.y, n) for n, dot in enumerate(dots) if dot.is_solid)
    letters = dict(zip(front, ascii_uppercase, strict=False))
    for n in front:
        dots[n] = replace(dots[n], is_front=True, label=letters.get(n, ""))
    if front:
        names = "".join(f"{letter}: {dots[n].title}.\n" for n, letter in letters.items())
        caption += f" No other solid dot beats those of the front in both:\n{names}"
    if len(known) < len(verdicts):
        missing = plural(len(verdicts) - len(known), "run")
        caption += f" Not shown: {missing} with a figure that is unknown or only a lower bound."
    across = LogAxis("time (log scale)", [dot.x for dot in dots], "time")
    up = LogAxis("cost (log scale)", [dot.y for dot in dots], "cost")
    return [scatter_plot(caption, dots, across, up, _factors([dot.levels for dot in dots]))]


def spread_within_stacks(results: Sequence[CellResult]) -> Document:
    timed = [r for r in results if r.has_verdict and r.duration_seconds]
    stacks = _by_stack([result for result in timed if not result.lacks_first_attempt])
    if sum(map(len, stacks.values())) < 2:
        return []
    most_run = sorted(stacks, key=lambda stack: -len(stacks[stack]))[:MOST_STACKS]
    most_run.sort(key=lambda stack: median(r.duration_seconds or 0 for r in stacks[stack]))
    rows = [
        (label, list(map(_run_dot, _thinned(stacks[stack], MOST_DOTS_IN_A_ROW))))
        for stack, label in short_labels(most_run).items()
    ]
    caption = "The time of each run, by stack, on a log scale. Solid dots passed."
    if len(most_run) < len(stacks):
        caption += f" These are the {len(most_run)} most run of {len(stacks):,} stacks."
    return [strip_plot(caption, rows)]


def _factors(levels: Collection[Mapping[str, str]]) -> list[str]:
    """The model first, unless it has too many levels to tell by colour and another has fewer."""

    def order(factor: str) -> tuple[bool, bool]:
        return len({each.get(factor) for each in levels}) > 12, factor != "model"

    return sorted(varying(levels), key=order)


def _by_stack(results: Sequence[CellResult]) -> dict[Stack, list[CellResult]]:
    stacks = defaultdict(list)
    for result in results:
        stacks[result.stack].append(result)
    return stacks


def _thinned(results: Sequence[CellResult], most: int) -> list[CellResult]:
    """Evenly by time, keeping both ends."""
    ordered = sorted(results, key=lambda result: result.duration_seconds or 0)
    return [*ordered[: -1 : math.ceil(len(ordered) / most)], ordered[-1]]


def _stack_dot(standing: Standing, x: float, is_front: bool, stacks: int) -> Dot:
    summary = standing.summary
    rate, figures = summary.pass_rate, []
    figures.append(f"{percent(rate.value)} pass ({percent(rate.low)} to {percent(rate.high)})")
    if summary.cost_per_pass:
        figures.append(f"{fine_dollars(summary.cost_per_pass.value)} a pass")
    if summary.time:
        figures.append(f"{duration(summary.time.value)} a run")
    return Dot(
        x=x,
        y=rate.value,
        low=rate.low if stacks <= MOST_WITH_INTERVALS else None,
        high=rate.high,
        title=standing.label,
        detail=", ".join(figures),
        link=runs_link(stack=standing.label),
        levels=standing.entrant.levels,
        label=standing.label if is_front or stacks <= MOST_LABELLED else "",
        is_front=is_front,
    )


def _run_dot(result: CellResult) -> Dot:
    figures = f"{result.status}, {duration(result.duration_seconds)}, {dollars(result.cost_usd)}"
    return Dot(
        x=result.duration_seconds or 0,
        y=result.cost_usd or 0,
        is_solid=result.passed,
        title=stack_label(result.levels),
        detail="; ".join([figures, *marks(result)]),
        link=run_link(result.run.id),
        levels=result.levels,
    )


def _median_dot(results: Sequence[CellResult]) -> Dot:
    first, passes = results[0], sum(result.passed for result in results)
    seconds = median(result.duration_seconds or 0 for result in results)
    cost = median(result.cost_usd or 0 for result in results)
    return Dot(
        x=seconds,
        y=cost,
        is_solid=rate_in(results) >= RELIABLE,
        title=stack_label(first.levels),
        detail=f"{passes} of {len(results)} passed, {duration(seconds)}, {dollars(cost)}",
        link=runs_link(task=first.task, stack=stack_label(first.levels)),
        levels=first.levels,
    )
