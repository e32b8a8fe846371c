"""The levels of one factor, with all else held fixed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pytest_retort.reports.document import Column, Document, Sentence, Shown, Table
from pytest_retort.reports.figures import listing, plural, ratio_of, stack_label, times
from pytest_retort.reports.marks import group_marks
from pytest_retort.reports.summary import (
    RELIABILITY_RUNS,
    Summary,
    lower_bounds,
    summarise,
    summary_columns,
    summary_row,
)
from pytest_retort.stats.intervals import Estimate
from pytest_retort.store.cells import CellResult, Stack, varying

UNSET = "unset"

Cells = dict[Stack, dict[str, list[CellResult]]]  # by the other factors' levels, then by level


def level_of(result: CellResult, factor: str) -> str:
    return result.experiment if factor == "experiment" else result.levels.get(factor, UNSET)


def follows_from_model(results: Sequence[CellResult]) -> bool:
    """Whether `agent` is no choice of its own here, since each model ran with one agent."""
    pairs = {(result.run.model, result.run.agent) for result in results if result.run.model}
    return len(pairs) == len(dict(pairs))


def compare_document(results: Sequence[CellResult], by: str, k: int = RELIABILITY_RUNS) -> Document:
    """Of one task's results."""
    levels = defaultdict(list)
    for result in results:
        levels[level_of(result, by)].append(result)
    if len(levels) < 2:
        return [Sentence(f"Every run has {by}={listing(levels)}, so there is nothing to compare.")]
    free = {by, "agent"} if by == "model" and follows_from_model(results) else {by}
    cells: Cells = defaultdict(lambda: defaultdict(list))
    for result in results:
        if result.has_verdict:
            rest = tuple(pair for pair in result.stack if pair[0] not in free)
            cells[rest][level_of(result, by)].append(result)
    compared, shared = _shared(cells)
    if not shared:
        return [
            Sentence(
                f"No two levels of {by} have verdicts with all other factors alike, so they "
                f"cannot be compared.{_in_the_way(cells)} `retort effects` may tell more."
            )
        ]

    summaries = {
        level: summarise([result for rest in shared for result in cells[rest][level]], k)
        for level in sorted(compared)
    }
    order = sorted(summaries, key=lambda level: _mean_time(summaries[level]))
    rows = [{"level": level, **summary_row(summaries[level])} for level in order]
    rows += [_absent_row(level, levels[level]) for level in sorted(set(levels) - compared)]
    columns = [Column("task"), Column("factor"), Column("level", by), *summary_columns(k)]
    about = {"task": results[0].task, "factor": by}
    used = [result for summary in summaries.values() for result in summary.results]
    remarks = [" ".join([*_leaders(summaries), *_spread(summaries)]), *_coverage(results, by, used)]
    return [
        Sentence(_held_fixed(shared)),
        Table("levels", columns, [about | row for row in rows]),
        *map(Sentence, remarks),
    ]


def _shared(cells: Cells) -> tuple[frozenset[str], list[Stack]]:
    """The most levels that share any cell, and all the cells that they share."""
    groups = defaultdict(list)
    for rest, by_level in cells.items():
        if len(by_level) > 1:
            groups[frozenset(by_level)].append(rest)
    return max(
        groups.items(), key=lambda pair: (len(pair[0]), len(pair[1])), default=(frozenset(), [])
    )


def _mean_time(summary: Summary) -> float:
    return summary.time.value if summary.time else float("inf")


def _absent_row(level: str, results: Sequence[CellResult]) -> dict[str, Any]:
    capped = [result for result in results if result.status == "capped"]
    why = "not run in these cells" if any(r.has_verdict for r in results) else "no verdict"
    row = {"level": level, "n": 0, "pass_rate": Shown(None, why), "marks": group_marks(capped)}
    return lower_bounds(capped) | row if capped else row


def _held_fixed(shared: Sequence[Stack]) -> str:
    levels: dict[str, dict[str, None]] = defaultdict(dict)
    for rest in shared:
        for factor, level in rest:
            levels[factor][level] = None
    fixed = stack_label({factor: "/".join(names) for factor, names in levels.items()})
    cells = plural(len(shared), "shared cell") + (", which weigh the same" if shared[1:] else "")
    return f"From {cells}: {fixed}. Brackets hold 95% intervals."


def _spread(summaries: Mapping[str, Summary]) -> Iterator[str]:
    spreads, partial = [], set()
    for noun, key in (("time", "duration_seconds"), ("cost", "cost_usd")):
        means = {level: getattr(summary, noun) for level, summary in summaries.items()}
        values = [estimate.value for estimate in means.values() if estimate]
        if len(values) > 1 and (ratio := ratio_of(max(values), min(values))):
            spreads.append(f"{times(ratio)} in {noun}")
        for level, summary in summaries.items():
            if not means[level] and any(getattr(r, key) is not None for r in summary.results):
                partial.add(level)
    if spreads:
        without = f", without the lower bounds of {listing(sorted(partial))}" if partial else ""
        yield f"The spread is {listing(spreads)}{without}."
    if not any(summary.cost for summary in summaries.values()):
        yield "No cost is known in full."


def _leaders(summaries: Mapping[str, Summary]) -> Iterator[str]:
    """A lead is clear if its interval lies apart from every other level's."""
    passing = {level: each for level, each in summaries.items() if each.pass_rate.value}
    for title, name in (("cheapest per pass", "cost_per_pass"), ("fastest", "time")):
        known: dict[str, Estimate] = {
            level: each for level, summary in passing.items() if (each := getattr(summary, name))
        }
        if len({each.value for each in known.values()}) > 1:
            level = min(known, key=lambda level: known[level].value)
            high = known.pop(level).high
            is_clear = high is not None and all(high < (each.low or 0) for each in known.values())
            yield f"The {title} is " + (
                f"clearly {level}." if is_clear else f"{level}, but not clearly."
            )
    rates = {level: summary.pass_rate for level, summary in summaries.items()}
    level = max(rates, key=lambda level: rates[level].value)
    low = rates.pop(level).low or 0
    is_clear = all((each.high or 0) < low for each in rates.values())
    yield f"{level if is_clear else 'No level'} clearly passes most often."


def _in_the_way(cells: Cells) -> str:
    varied = varying([dict(rest) for rest in cells])
    return f" They also differ in {listing(varied)}." if varied else ""


def _coverage(results: Sequence[CellResult], by: str, used: Sequence[CellResult]) -> Iterator[str]:
    agents = {result.run.agent for result in used}
    if by == "model" and len(agents) > 1 and follows_from_model(results):
        yield "The models ran under different agents, so a difference may be the agent's."
    if unshared := sum(result.has_verdict for result in results) - len(used):
        yield f"Left out: {plural(unshared, 'run')} in cells that these levels do not all share."
