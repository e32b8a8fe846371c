"""All that a report says of one task, where the tasks are few."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from pytest_retort.reports.best import best_document
from pytest_retort.reports.columns import Sizes
from pytest_retort.reports.compare import compare_document
from pytest_retort.reports.differences import Pair, comparable, obstacles, what_is_asked
from pytest_retort.reports.document import Column, Document, Heading, Note, Sentence, Shown, Table
from pytest_retort.reports.effects import effects_document, varied_factors
from pytest_retort.reports.figures import count, duration, listing, plural, stack_label
from pytest_retort.reports.links import run_link, side_by_side_link
from pytest_retort.reports.marks import only_checks_the_task
from pytest_retort.reports.records import RANKINGS, explained, holders, task_records
from pytest_retort.reports.result_plots import cost_against_time, spread_within_stacks
from pytest_retort.reports.run_page import MOST_LOG_LINES
from pytest_retort.reports.steps import agent_steps, clip, condensed_log, habits
from pytest_retort.reports.tool_use import tool_use_document
from pytest_retort.store.cells import CellResult

BY_TIME = RANKINGS["time"]
MOST_REASONS = 10
MOST_UNFOLDED = 2  # factors
OVERVIEW_COLUMNS = [
    Column("task", "task"),
    Column("passed", "passed", count),
    Column("failed", "failed", count),
    Column("no_verdict", "no verdict", count),
    Column("stacks", "stacks", count),
    Column("fastest_seconds", "fastest pass", duration),
    Column("slowest_seconds", "slowest pass", duration),
]
REASON_COLUMNS = [
    Column("task"),
    Column("status", "status"),
    Column("runs", "runs", count),
    Column("reason", "reason"),
    Column("run", "seen in"),
]


class TaskSection:
    def __init__(self, results: Sequence[CellResult], sizes: Sizes) -> None:
        self.name, self.results, self._sizes = results[0].task, results, sizes

    @cached_property
    def candidates(self) -> Sequence[CellResult]:
        """Without the agents that only check the task, unless there are no others."""
        return [each for each in self.results if not only_checks_the_task(each)] or self.results

    @cached_property
    def best(self) -> Document:
        return best_document(self.results)

    @property
    def best_candidates(self) -> Document:
        is_all = len(self.candidates) == len(self.results)
        return self.best if is_all else best_document(self.candidates)

    @cached_property
    def records(self) -> dict[str, CellResult]:
        return holders(self._rivals, BY_TIME)

    @cached_property
    def _rivals(self) -> list[CellResult]:
        return comparable([result for result in self.results if result.passed])

    @cached_property
    def description(self) -> str:
        own = [result for result in self.results if not result.run.imported_from]
        return what_is_asked((own or self.results)[-1])

    def like_records(self) -> list[Pair]:
        """The fastest and the slowest pass, if nothing speaks against comparing them."""
        if len(self.records) < 2:
            return []
        fast, slow = self.records.values()
        return [] if obstacles((fast, slow), list(self.records)) else [(fast, slow)]

    def overview_row(self) -> dict[str, object]:
        results = self.results
        times = [
            Shown(each.duration_seconds, duration(each.duration_seconds), run_link(each.run.id))
            for each in self.records.values()
        ]
        return {
            "task": self.name,
            "passed": sum(result.passed for result in results),
            "failed": sum(result.status == "failed" for result in results),
            "no_verdict": sum(not result.has_verdict for result in results),
            "stacks": len({result.stack for result in results}),
            **({"fastest_seconds": times[0], "slowest_seconds": times[-1]} if times else {}),
        }

    def story(self) -> Document:
        """The two records, and why they differ."""
        if len(self.records) < 2:
            return []
        ids = [holder.run.id for holder in self.records.values()]
        links = {f"{title} pass": run_link(id) for title, id in zip(self.records, ids, strict=True)}
        text = "; the ".join(
            f"{title} pass took {duration(holder.duration_seconds)} ({stack_label(holder.levels)})"
            for title, holder in self.records.items()
        )
        said = explained(self.records)
        said.insert(said[0].role == "caveat", Sentence(f"The {text}.", links=links))
        compare = "See them side by side."
        return [
            *([Sentence(self.description, "small")] if self.description else []),
            *said,
            Sentence(compare, links={compare: side_by_side_link(*ids)}),
        ]

    def document(self, notes: Mapping[str, Note], *, with_plots: bool) -> Document:
        results = self.results
        document: Document = [Sentence(self.description)] if self.description else []
        document += [notes[self.name]] if self.name in notes else []
        if with_plots:
            plots = cost_against_time(results) + spread_within_stacks(results)
            document += section("Time and cost", plots)
        document += section("What to pick", self.best)
        factors = varied_factors([result for result in results if result.has_verdict])
        for factor in factors:
            comparison = compare_document(results, factor)
            document += section(f"By {factor}", comparison, folded=len(factors) > MOST_UNFOLDED)
        document += section("Why runs did not pass", _reasons(results))
        document += section("Records", task_records(results, BY_TIME, self._sizes, self._rivals))
        for title, holder in self.records.items():
            steps = agent_steps(holder.run)
            story: Document = [notes[holder.run.id]] if holder.run.id in notes else []
            story += [*habits(steps), condensed_log(steps, MOST_LOG_LINES)] if steps else []
            document += section(f"The {title} pass", story)
        document += section("Was the tooling used?", tool_use_document(results))
        if factors:
            title = f"Effects of {listing(factors)}"
            document += section(title, effects_document(results), folded=True)
        return document


def section(title: str, body: Document, *, folded: bool = False) -> Document:
    """Under a heading of the third level, if there is a body."""
    lowered = [replace(block, level=4) if isinstance(block, Heading) else block for block in body]
    return [Heading(title, 3, folded), *lowered] if body else []


def _reasons(results: Sequence[CellResult]) -> Document:
    """Why runs did not pass, the commonest reason first. Empty when all passed."""
    ids: dict[tuple[str, str], list[str]] = defaultdict(list)
    for result in results:
        if not result.passed:
            ids[result.status, clip(result.run.reason or "", 120)].append(result.run.id)
    rows = [
        {
            "task": results[0].task,
            "status": status,
            "runs": len(runs),
            "reason": Shown(reason, reason, run_link(runs[-1])),
            "run": runs[-1],
        }
        for (status, reason), runs in sorted(ids.items(), key=lambda pair: -len(pair[1]))
    ]
    document: Document = (
        [Table("reasons", REASON_COLUMNS, rows[:MOST_REASONS], wrap=60)] if rows else []
    )
    if rest := rows[MOST_REASONS:]:
        document.append(Sentence(f"And {plural(len(rest), 'rarer reason')}."))
    return document
