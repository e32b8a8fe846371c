"""For each task, the two passes that lie furthest apart."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from pytest_retort.reports.columns import OVER_BUILT, RESULT_COLUMNS, Sizes, result_row, transposed
from pytest_retort.reports.differences import obstacles, scope_of, what_is_asked, why_they_differ
from pytest_retort.reports.document import Column, Document, Heading, Sentence, Table
from pytest_retort.reports.figures import (
    count,
    dollars,
    duration,
    listing,
    plural,
    ratio_of,
    stack_label,
    times,
)
from pytest_retort.reports.marks import caveats, is_lower_bound, marks
from pytest_retort.reports.selection import Selection
from pytest_retort.store.cells import CellResult, cell_results
from pytest_retort.task.bundled import bundled_tasks


@dataclass(frozen=True)
class Ranking:
    noun: str
    least: str
    most: str
    figure: Callable[[CellResult], float | None]
    show: Callable[[float | None], str]
    is_too_low: Callable[[CellResult], bool]


RANKINGS = {
    "time": Ranking(
        noun="time",
        least="fastest",
        most="slowest",
        figure=lambda result: result.duration_seconds,
        show=duration,
        is_too_low=lambda result: result.lacks_first_attempt,
    ),
    "cost": Ranking(
        noun="cost",
        least="cheapest",
        most="dearest",
        figure=lambda result: result.cost_usd,
        show=dollars,
        is_too_low=is_lower_bound,
    ),
}
RATIOS: dict[str, Callable[[CellResult], float | None]] = {
    "time": lambda result: result.duration_seconds,
    "cost": lambda result: result.cost_usd,
    "tokens": lambda result: result.tokens,
    "lines": lambda result: result.run.lines,
}
COLUMNS = [
    Column("record"),
    Column("runs"),
    *(Column(column.key) if column.key == "status" else column for column in RESULT_COLUMNS),
    *(Column(f"{name}_ratio") for name in RATIOS),
    Column("displaced"),
]
TASK_COLUMNS = [Column("task"), Column("runs"), Column("passes")]


def by_task(results: Sequence[CellResult]) -> dict[str, list[CellResult]]:
    """The most run first."""
    tasks = defaultdict(list)
    for result in results:
        tasks[result.task].append(result)
    return dict(sorted(tasks.items(), key=lambda pair: (-len(pair[1]), pair[0])))


def records_document(selection: Selection, ranking: Ranking) -> Document:
    sizes = Sizes(selection.runs)
    document: Document = [Table("records", COLUMNS, [])]  # so that CSV has a header, come what may
    for task, results in by_task(selection.results).items():
        asked = [Sentence(text)] if (text := what_is_asked(results[-1])) else []
        document += [Heading(task), *asked, *task_records(results, ranking, sizes)]
        document += beaten_by_left_out(results, ranking, selection)
    notes = [*unrun_tasks(selection), *selection.notes(), *caveats(selection.results)]
    return document + ([Heading("Notes"), *map(Sentence, notes)] if notes else [])


def holders(results: Sequence[CellResult], ranking: Ranking) -> dict[str, CellResult]:
    """By title. A figure that is only a lower bound can be the largest, never the smallest."""
    found: dict[str, CellResult] = {}
    for title in (ranking.least, ranking.most):
        holder = _holder(results, ranking, title)
        if holder and not any(holder is other for other in found.values()):
            found[title] = holder
    return found


def task_records(
    results: Sequence[CellResult],
    ranking: Ranking,
    sizes: Sizes,
    rivals: Sequence[CellResult] | None = None,
) -> Document:
    """`rivals` are the passes that may hold a record, if not all may."""
    runs = sum(len(result.runs) for result in results)
    passes = [result for result in results if result.passed]
    totals = {"task": results[0].task, "runs": runs, "passes": len(passes)}
    document: Document = [Sentence(_tally(results)), Table("tasks", TASK_COLUMNS, [totals])]
    rivals = passes if rivals is None else rivals
    records = holders(rivals, ranking)
    if not records:
        why = f"No pass has a known {ranking.noun}" if passes else "No run passed"
        return [*document, Sentence(f"{why}, so there is no record.")]

    rows, remarks = {}, []
    first = next(iter(records.values()))
    for title, holder in records.items():
        earlier = [result for result in rivals if _finished(result) < _finished(holder)]
        displaced = _holder(earlier, ranking, title)
        rows[f"{title} pass"] = {
            **result_row(holder, sizes),
            **{f"{name}_ratio": ratio_of(get(holder), get(first)) for name, get in RATIOS.items()},
            "record": title,
            "runs": runs,
            "displaced": displaced and displaced.run.id,
        }
        if displaced:
            remarks.append(f"Before it, the {title} was {describe(displaced, ranking)}.")
    document += [transposed("records", COLUMNS, rows), *explained(records)]
    remarks += [*_unlike(passes, ranking, records), *_passed_over(rivals, ranking, first)]
    remarks += _over_built(passes, sizes)
    return [*document, *map(Sentence, remarks)]


def beaten_by_left_out(
    results: Sequence[CellResult], ranking: Ranking, selection: Selection
) -> Iterator[Sentence]:
    """Names a pass that would hold the record but for a filter."""
    holder = _holder(results, ranking, ranking.least)
    for option, runs in selection.left_out.items():
        rivals = cell_results(run for run in runs if run.task == results[0].task)
        best = _holder([holder, *rivals], ranking, ranking.least) if holder else None
        if best and best is not holder:
            rival = describe(best, ranking)
            yield Sentence(f"Left out by {option}, and would be the {ranking.least}: {rival}.")


def unrun_tasks(selection: Selection) -> Iterator[str]:
    known = {run.task for runs in selection.left_out.values() for run in runs}
    wanted = selection.filters.tasks or [*bundled_tasks(), *sorted(known)]
    present = {run.task for run in selection.runs}
    if unrun := [task for task in dict.fromkeys(wanted) if task not in present]:
        yield f"Tasks with no runs: {listing(unrun)}."


def describe(result: CellResult, ranking: Ranking) -> str:
    run = result.run
    details = "; ".join([stack_label(result.levels), run.experiment, *marks(result)])
    return f"{ranking.show(ranking.figure(result))}, run {run.id} ({details})"


def _holder(results: Sequence[CellResult], ranking: Ranking, title: str) -> CellResult | None:
    """Of equals, the earliest."""
    is_least = title == ranking.least
    figures = [
        (figure if is_least else -figure, position)
        for position, result in enumerate(results)
        if result.passed
        and (figure := ranking.figure(result)) is not None
        and not (is_least and ranking.is_too_low(result))
    ]
    return results[min(figures)[1]] if figures else None


def _finished(result: CellResult) -> str:
    return result.run.finished_at or result.run.started_at or ""


def _tally(results: Sequence[CellResult]) -> str:
    statuses = Counter(run.status for result in results for run in result.runs)
    order = sorted(statuses, key=lambda status: (status != "passed", status != "failed", status))
    parts = (
        plural(statuses[status], "error") if status == "error" else f"{statuses[status]:,} {status}"
        for status in order
    )
    return f"{plural(statuses.total(), 'run')}: {', '.join(parts)}."


def explained(results: dict[str, CellResult]) -> list[Sentence]:
    """How far two results are apart, and why. A doubt that they are alike comes first."""
    if len(results) == 1:
        return [Sentence("There is no other pass to set against it.")]
    (one, two), titles = results.values(), list(results)
    doubts = obstacles((one, two), titles) if one.task == two.task else []
    warning = Sentence(f"These two may not be comparable: {'; '.join(doubts)}.", "caveat")
    said = f"{_contrast(results)} {why_they_differ((one, two), titles)}"
    return [*[warning] * bool(doubts), Sentence(said), *scope_of((one, two), titles)]


def _unlike(
    passes: list[CellResult], ranking: Ranking, records: dict[str, CellResult]
) -> Iterator[str]:
    for title, rival in holders(passes, ranking).items():
        holder = records.get(title, next(iter(records.values())))
        if ranking.figure(rival) != ranking.figure(holder):
            why = listing(obstacles((rival, holder), ["run", "record"])) or "its setup is unusual"
            yield f"Not counted as the {title}, since {why}: {describe(rival, ranking)}."


def _contrast(records: dict[str, CellResult]) -> str:
    (low_title, low), (high_title, high) = records.items()
    ratios = {name: ratio_of(get(high), get(low)) for name, get in RATIOS.items()}
    parts = [f"{times(ratio)} the {name}" for name, ratio in ratios.items() if ratio]
    bound = " Its figures are lower bounds." if is_lower_bound(high) else ""
    if not parts:
        return f"No figure of the {low_title} is above 0 and known, so there are no ratios."
    return f"The {high_title} took {listing(parts)} of the {low_title}.{bound}"


def _passed_over(
    passes: Sequence[CellResult], ranking: Ranking, least: CellResult
) -> Iterator[str]:
    if unknown := sum(ranking.figure(result) is None for result in passes):
        yield f"Not ranked: {plural(unknown, 'pass', 'passes')} of unknown {ranking.noun}."
    record = ranking.figure(least) or 0
    below = [
        (figure, position)
        for position, result in enumerate(passes)
        if (figure := ranking.figure(result)) is not None and figure < record
    ]
    if below:
        lowest = describe(passes[min(below)[1]], ranking)
        yield (
            f"Not the {ranking.least}, as the {ranking.noun} is only a lower bound: "
            f"{plural(len(below), 'pass', 'passes')}, from {lowest}."
        )


def _over_built(passes: list[CellResult], sizes: Sizes) -> Iterator[str]:
    if large := [result for result in passes if sizes.is_over_built(result.run)]:
        largest = max(large, key=lambda result: sizes.relative(result.run) or 0)
        yield (
            f"Over-built, at {OVER_BUILT}× or more the median of the other passes in the language: "
            f"{plural(len(large), 'pass', 'passes')}. The largest is run {largest.run.id} "
            f"({stack_label(largest.levels)}), with {count(largest.run.lines)} lines, or "
            f"{times(sizes.relative(largest.run))}."
        )
