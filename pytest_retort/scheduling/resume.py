"""What each cell still needs, given the experiment's earlier runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pytest_retort.errors import BadInput, BenchError
from pytest_retort.launch.context import RunContext
from pytest_retort.launch.fingerprint import PART_NAMES
from pytest_retort.launch.recovery import close_orphan
from pytest_retort.matrix.value import Matrix
from pytest_retort.planning.history import EarlierResults, typed_key
from pytest_retort.reports.figures import listing, plural
from pytest_retort.scheduling.progress import is_live
from pytest_retort.scheduling.state import CellState
from pytest_retort.store.cells import CellKey, CellResult, cell_key
from pytest_retort.store.database import Store
from pytest_retort.values.attempt import Ending
from pytest_retort.values.cell import Cell
from pytest_retort.values.run import Run
from pytest_retort.values.verdict import VERDICTS

FingerprintOf = Callable[[Cell], Mapping[str, str]]


@dataclass(frozen=True, kw_only=True)
class Resumption:
    earlier: EarlierResults
    launch_fingerprint: FingerprintOf
    scoring_fingerprint: FingerprintOf
    attempts: int
    rerun_changed: bool

    def apply(self, states: Sequence[CellState]) -> None:
        """Set each state's next step. Raises if paid work no longer fits its cell."""
        changed: dict[str, list[str]] = defaultdict(list)
        for state in states:
            results = self.earlier.of(state.cell)
            paid = [result for result in results if _is_worth_keeping(result)]
            fitting = [result for result in paid if not self._changes(state.cell, result)]
            if fitting:
                self._continue(state, max(reversed(fitting), key=lambda each: each.has_verdict))
            elif paid:
                for part in self._changes(state.cell, paid[-1]):
                    changed[part].append(state.name)
            elif results:
                self._continue(state, results[-1])
        if changed and not self.rerun_changed:
            raise _refusal(changed)

    def _changes(self, cell: Cell, result: CellResult) -> list[str]:
        before = result.run.launch_bench
        return [
            part for part, now in self.launch_fingerprint(cell).items() if before.get(part) != now
        ]

    def _continue(self, state: CellState, result: CellResult) -> None:
        state.runs = list(result.runs)
        state.launches = max(run.launch for run in result.runs)
        last = result.runs[-1]
        # A score that a user's fixture made has no fingerprint, and is not ours to redo.
        before = last.scoring_bench
        is_stale = before and before != self.scoring_fingerprint(state.cell)
        if _can_be_scored(last) and (last.status not in VERDICTS or is_stale):
            state.step = "score"
        elif result.has_verdict and not state.owes_second_try(self.attempts):
            state.step = "report"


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
        "\n".join(["The earlier runs were made with another setup:", *lines, ""]),
        cure="Undo the change, run those cells again with --retort-resume=changed, "
        "or start anew with --retort-experiment NAME.",
    )


def close_orphans(matrix: Matrix, context: RunContext, store: Store) -> None:
    """Close what a killed session left open, so that its spend and work count."""
    store.sync()
    cells: dict[CellKey, Cell] = {}
    for run in store.runs(experiment=matrix.name):
        folder = context.folder(run.id)
        is_open = run.status == "running" or folder.lock.exists()
        if is_open and not is_live(context.results_dir, run.session):
            cells = cells or {typed_key(cell): cell for cell in matrix.cells}
            cell = cells.get(cell_key(run.task, run.factors, run.replicate))
            try:
                close_orphan(folder, cell, context, "pytest was killed")
            except OSError as error:
                raise BenchError(f"Cannot close the run {run.id}: {error}") from error
    store.sync()
