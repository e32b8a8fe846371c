"""What each cell still needs, given the experiment's earlier runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from pytest_retort.errors import BadInput
from pytest_retort.reports.figures import listing, plural
from pytest_retort.running.bench import PART_NAMES
from pytest_retort.running.names import resolved_levels
from pytest_retort.running.orders import Entry
from pytest_retort.store.cells import CellKey, CellResult, cell_key, cell_results
from pytest_retort.values.attempt import Ending
from pytest_retort.values.cell import Cell
from pytest_retort.values.run import Run
from pytest_retort.values.verdict import VERDICTS

BenchOf = Callable[[Cell], Mapping[str, str]]


class EarlierResults:
    def __init__(self, runs: Iterable[Run]) -> None:
        self._by_levels: dict[CellKey, list[CellResult]] = defaultdict(list)
        self._as_typed: dict[CellKey, list[CellResult]] = defaultdict(list)
        for result in cell_results(run for run in runs if not run.imported_from):
            task, replicate = result.task, result.replicate
            self._by_levels[cell_key(task, result.levels, replicate)].append(result)
            self._as_typed[cell_key(task, result.run.factors, replicate)].append(result)

    def of(self, cell: Cell) -> list[CellResult]:
        """Oldest first. Sought as typed too: an edited profile may name another model."""
        task, replicate = cell.task.name, cell.replicate
        return self._by_levels.get(
            cell_key(task, resolved_levels(cell), replicate)
        ) or self._as_typed.get(cell_key(task, cell.factors, replicate), [])

    def has_verdict(self, cell: Cell) -> bool:
        return any(result.has_verdict for result in self.of(cell))


@dataclass(frozen=True, kw_only=True)
class Resumption:
    earlier: EarlierResults
    launch_bench: BenchOf
    scoring_bench: BenchOf
    attempts: int
    rerun_changed: bool

    def apply(self, entries: Sequence[Entry]) -> None:
        """Set each entry's next step. Raises if paid work no longer fits its cell."""
        changed: dict[str, list[str]] = defaultdict(list)
        for entry in entries:
            results = self.earlier.of(entry.cell)
            paid = [result for result in results if _is_worth_keeping(result)]
            fitting = [result for result in paid if not self._changes(entry.cell, result)]
            if fitting:
                self._continue(entry, max(reversed(fitting), key=lambda each: each.has_verdict))
            elif paid:
                for part in self._changes(entry.cell, paid[-1]):
                    changed[part].append(entry.name)
            elif results:
                self._continue(entry, results[-1])
        if changed and not self.rerun_changed:
            raise _refusal(changed)

    def _changes(self, cell: Cell, result: CellResult) -> list[str]:
        before = result.run.launch_bench
        return [part for part, now in self.launch_bench(cell).items() if before.get(part) != now]

    def _continue(self, entry: Entry, result: CellResult) -> None:
        entry.runs = list(result.runs)
        entry.launches = max(run.launch for run in result.runs)
        last = result.runs[-1]
        # A score that a user's fixture made from nothing has no bench, and is not ours to redo.
        is_stale = last.scoring_bench and last.scoring_bench != self.scoring_bench(entry.cell)
        if _can_be_scored(last) and (last.status not in VERDICTS or is_stale):
            entry.step = "score"
        elif result.has_verdict and not entry.owes_second_try(self.attempts):
            entry.step = "report"


def _can_be_scored(run: Run) -> bool:
    return run.archived and run.ending == Ending.FINISHED


def _is_worth_keeping(result: CellResult) -> bool:
    return result.has_verdict or result.status == "capped" or _can_be_scored(result.run)


def _refusal(changed: Mapping[str, list[str]]) -> BadInput:
    lines = [
        f"  {PART_NAMES[part]} changed for {plural(len(names), 'cell')}: {listing(names, 8)}"
        for part, names in changed.items()
    ]
    return BadInput(
        "\n".join(["The earlier runs were made on another bench:", *lines, ""]),
        cure="Undo the change, run those cells again with --retort-resume=changed, "
        "or start anew with --retort-experiment NAME.",
    )
