"""What each cell still needs, given the experiment's earlier runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pytest_retort.errors import BadInput
from pytest_retort.launch.fingerprint import PART_NAMES
from pytest_retort.planning.history import EarlierResults
from pytest_retort.reports.figures import dollars, listing, plural
from pytest_retort.scheduling.state import CellState
from pytest_retort.scoring.protocol import VERSION_PART
from pytest_retort.store.cells import CellResult
from pytest_retort.values.attempt import Ending
from pytest_retort.values.cell import Cell
from pytest_retort.values.run import Run
from pytest_retort.values.verdict import DISK_WAS_FULL, POORER_COPY, VERDICTS

FingerprintOf = Callable[[Cell], Mapping[str, str]]


@dataclass(frozen=True, kw_only=True)
class Resumption:
    earlier: EarlierResults
    launch_fingerprint: FingerprintOf
    scoring_fingerprint: FingerprintOf
    attempts: int
    rerun_changed: bool

    def apply(self, states: Sequence[CellState]) -> None:
        """Set each cell's next step. Raises rather than buy finished work again unasked."""
        changed: dict[str, list[str]] = defaultdict(list)
        lost: list[str] = []
        for state in states:
            results = self.earlier.of(state.cell)
            paid = [result for result in results if _is_worth_keeping(result)]
            fitting = [result for result in paid if not self._changes(state.cell, result)]
            if fitting:
                self._continue(state, max(reversed(fitting), key=lambda each: each.has_verdict))
                last = state.runs[-1]
                if _is_finished(last) and not last.archived and last.status not in VERDICTS:
                    lost.append(f"{state.name}, which cost {dollars(last.cost_usd)}: {last.reason}")
            elif paid:
                for part in self._changes(state.cell, paid[-1]):
                    changed[part].append(state.name)
            elif results:
                self._continue(state, results[-1])
        if changed and not self.rerun_changed:
            raise _refusal(changed)
        if lost and not self.rerun_changed:
            raise would_buy_again("The work of these finished runs has no archive:", lost)

    def _changes(self, cell: Cell, result: CellResult) -> list[str]:
        run, parts = result.run, dict(self.launch_fingerprint(cell))
        before = run.launch_bench
        # A run from before such tasks had a wish is not marked `unsealed`, and stands.
        predates_wish = cell.task.network_is_implied and run.network == "open" and not run.unsealed
        # Which sandbox another machine will choose decides whether a wish is met.
        if cell.network is None and (
            predates_wish or (cell.task.network and "sandbox" not in parts)
        ):
            parts.pop("network", None)
        elif "network" in before:
            parts.setdefault("network", "open")
        return [part for part, now in parts.items() if before.get(part) != now]

    def _continue(self, state: CellState, result: CellResult) -> None:
        state.runs = list(result.runs)
        state.launches = max(run.launch for run in result.runs)
        last = result.runs[-1]
        # A score that a user's fixture made has no fingerprint, and is not ours to redo.
        before = last.scoring_bench
        is_stale = before and any(
            before.get(part) != now and part != VERSION_PART  # an upgrade must pay no judge again
            for part, now in self.scoring_fingerprint(state.cell).items()
        )
        is_given_up = self.rerun_changed and (last.reason or "").startswith(POORER_COPY)
        can_be_scored = _is_finished(last) and last.archived and not is_given_up
        if can_be_scored and (last.status not in VERDICTS or is_stale):
            state.step = "score"
        elif result.has_verdict and not state.owes_second_try(self.attempts):
            state.step = "report"


def _is_finished(run: Run) -> bool:
    """Its agent ended by itself, and had a fair chance."""
    return run.ending == Ending.FINISHED and not (run.reason or "").startswith(DISK_WAS_FULL)


def _is_worth_keeping(result: CellResult) -> bool:
    return result.has_verdict or result.status == "capped" or _is_finished(result.run)


def would_buy_again(title: str, runs: Sequence[str]) -> BadInput:
    return BadInput(
        "\n".join([title, *(f"  {run}" for run in runs[:20]), ""]),
        cure="Nothing was started. Mend that and resume, or give --retort-resume=changed "
        "to pay for new runs in their place.",
    )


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
