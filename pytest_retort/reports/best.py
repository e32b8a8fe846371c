"""The cheapest and the fastest stack that passes reliably, for a task in each language."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from statistics import variance
from typing import Any

from pytest_retort.reports.document import Column, Document, Sentence, Shown, Table
from pytest_retort.reports.figures import UNKNOWN, listing, percent, plural, stack_label
from pytest_retort.reports.links import runs_link
from pytest_retort.reports.summary import (
    Figure,
    Summary,
    summarise,
    summary_columns,
    summary_row,
    whole_cost,
    whole_time,
)
from pytest_retort.stats.intervals import Estimate, pareto_front, t_quantile
from pytest_retort.store.cells import CellResult, Stack

RELIABLE = 0.8
FAIR_EVIDENCE = 0.5  # the pass rate's lower bound: it takes four passes in four runs
PICKS: dict[str, tuple[Callable[[Summary], Estimate | None], Figure]] = {
    "cheapest": (lambda summary: summary.cost_per_pass, whole_cost),
    "fastest": (lambda summary: summary.time, whole_time),
}
FOR_PEOPLE = ("n", "pass_rate", "first_try_rate", "duration_seconds", "cost_per_pass_usd", "marks")
COLUMNS = [
    Column("task"),
    Column("language", "language"),
    Column("picks", "pick"),
    Column("stack", "stack"),
    Column("levels"),
    Column("evidence", "evidence"),
    *(column if column.key in FOR_PEOPLE else Column(column.key) for column in summary_columns()),
    Column("cannot_be_told_from"),
]


def best_document(results: Sequence[CellResult], reliable: float = RELIABLE) -> Document:
    """Of one task's results."""
    languages: dict[str, dict[Stack, list[CellResult]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        if result.has_verdict:
            languages[result.run.language or UNKNOWN][result.stack].append(result)
    if not languages:
        return [Sentence("No run has a verdict, so there is nothing to pick.")]
    rows: list[dict[str, Any]] = []
    lacking = defaultdict(list)
    for language, stacks in sorted(languages.items()):
        summaries = [
            _with_trusted_figures(summarise(group))
            for group in stacks.values()
            if sum(result.passed for result in group) / len(group) >= reliable
        ]
        found = list(_rows(summaries, reliable))
        rows += found
        if not summaries:
            lacking[f"No stack passed at least {percent(reliable)} of its runs"].append(language)
        for pick, noun in (("cheapest", "cost"), ("fastest", "time")):
            if summaries and not any(pick in row["picks"].value for row in found):
                lacking[f"No reliable stack's {noun} is known in full"].append(language)
    remarks = [
        f"{why}." if list(languages) == [UNKNOWN] else f"{why} in {listing(names)}."
        for why, names in lacking.items()
    ]
    if rows:
        remarks.append(
            f"Reliable means that at least {percent(reliable)} of a stack's runs passed. The "
            "evidence is strong if the whole interval is that high, fair if it is above "
            f"{percent(FAIR_EVIDENCE)}, and otherwise weak. Beside a weak pick stands the best "
            "proven one, whose evidence is at least fair. The front holds the reliable stacks "
            "that no other beats in both time and cost per pass."
        )
    return [Table("best", COLUMNS, rows, wrap=36), *map(Sentence, remarks)]


def _with_trusted_figures(summary: Summary) -> Summary:
    """A figure that is whole for under half of the runs is that of the lucky ones."""

    def trusted(estimate: Estimate | None) -> Estimate | None:
        return estimate if estimate and 2 * estimate.n >= len(summary.results) else None

    return replace(
        summary, time=trusted(summary.time), cost_per_pass=trusted(summary.cost_per_pass)
    )


def _rows(summaries: Sequence[Summary], reliable: float) -> Iterator[dict[str, Any]]:
    front = pareto_front(
        (s.time.value, s.cost_per_pass.value, s) for s in summaries if s.time and s.cost_per_pass
    )
    picks: dict[int, list[str]] = defaultdict(list)
    rivals: dict[int, dict[str, str]] = defaultdict(dict)
    for pick, (mean, figure) in PICKS.items():
        # The front goes first, so that of two free stacks the faster is the cheapest.
        known = [(estimate, s) for s in (*front, *summaries) if (estimate := mean(s))]
        if known:
            lowest, winner = min(known, key=lambda pair: pair[0].value)
            picks[id(winner)].append(pick)
            noise = _noise(summaries, figure)
            close = (s for other, s in known if s is not winner and _is_close(lowest, other, noise))
            rivals[id(winner)] |= {_label(s): _link(s) for s in close}
            # Among many stacks the lowest is often a lucky one, so a safer choice stands beside it.
            proven = [pair for pair in known if _floor(pair[1]) > FAIR_EVIDENCE]
            if proven and _floor(winner) <= FAIR_EVIDENCE:
                picks[id(min(proven, key=lambda pair: pair[0].value)[1])].append(f"{pick} proven")
            paid = [pair for pair in known if pair[0].value > 0]
            if pick == "cheapest" and paid and not lowest.value:  # a free one needs its own server
                picks[id(min(paid, key=lambda pair: pair[0].value)[1])].append("cheapest paid")
    for summary in front:
        picks[id(summary)].append("front")
    for summary in sorted(summaries, key=lambda summary: summary.time.value if summary.time else 0):
        if names := picks.get(id(summary)):
            yield _row(summary, names, dict(sorted(rivals[id(summary)].items())), reliable)


def _row(
    summary: Summary, picks: list[str], rivals: dict[str, str], reliable: float
) -> dict[str, Any]:
    first, floor = summary.results[0], _floor(summary)
    evidence = "strong" if floor >= reliable else "fair" if floor > FAIR_EVIDENCE else "weak"
    doubt = f"; {plural(len(rivals), 'other')} may be as good" if rivals else ""
    return {
        "task": first.task,
        "language": first.run.language,
        "picks": Shown(picks, ", ".join(pick for pick in picks if pick != "front") or "front"),
        "stack": Shown(_label(summary), _label(summary), _link(summary)),
        "levels": first.levels,
        "evidence": Shown(evidence, evidence + doubt, names=rivals),
        "cannot_be_told_from": list(rivals),
        **summary_row(summary),
    }


def _floor(summary: Summary) -> float:
    return summary.pass_rate.low or 0


def _label(summary: Summary) -> str:
    levels = summary.results[0].levels
    return stack_label({factor: level for factor, level in levels.items() if factor != "language"})


def _link(summary: Summary) -> str:
    first = summary.results[0]
    return runs_link(task=first.task, stack=stack_label(first.levels))


def _noise(summaries: Sequence[Summary], figure: Figure) -> float:
    """How far one run's log figure strays, at 95%. Pooled, as one stack has too few replicates."""
    scatter, freedom = 0.0, 0
    for summary in summaries:
        logs = [math.log(value) for value in map(figure, summary.results) if value and value > 0]
        if len(logs) > 1:
            scatter += variance(logs) * (len(logs) - 1)
            freedom += len(logs) - 1
    return t_quantile(freedom) * math.sqrt(scatter / freedom) if freedom else math.inf


def _is_close(lowest: Estimate, other: Estimate, noise: float) -> bool:
    if lowest.value <= 0:
        return other.value <= 0
    return math.log(other.value / lowest.value) <= noise * math.sqrt(1 / lowest.n + 1 / other.n)
