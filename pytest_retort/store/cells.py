"""Folds the launches of a cell (retries, a resume, a second try) into one result."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from pytest_retort.values.cell import RESOLVED_FACTORS
from pytest_retort.values.run import CSV_SOURCE, HARBOR_SOURCE, Launch, Run
from pytest_retort.values.verdict import VERDICTS

Stack = tuple[tuple[str, str], ...]  # (factor, level) pairs
CellKey = tuple[str, Stack, int]
Number = TypeVar("Number", int, float)


def cell_key(task: str, factors: Mapping[str, str], replicate: int) -> CellKey:
    return task, tuple(sorted(factors.items())), replicate


def imported_identity(run: Run | Launch) -> object:
    """The same for one imported run from any file. Files differ in its levels, but not its time."""
    is_exact = bool(re.search(r"\.\d{6}", run.started_at or ""))  # a spreadsheet drops these
    return (run.started_at, run.replicate, run.language) if is_exact else run.id


def varying(stacks: Collection[Mapping[str, str]]) -> list[str]:
    """The factors whose level is not the same in all, sorted. Having none is a level too."""
    names = sorted({name for stack in stacks for name in stack})
    return [name for name in names if len({stack.get(name) for stack in stacks}) > 1]


def levels_of(run: Run) -> dict[str, str]:
    """The resolved levels, so that aliases group together, then any further factors."""
    resolved = {name: level for name in RESOLVED_FACTORS if (level := getattr(run, name))}
    if _is_foreign(run) and not run.model:
        # It had a model, which its row omits: two experiments need not share it.
        resolved["model"] = f"unknown ({run.experiment})"
    further = sorted(name for name in run.factors if name not in RESOLVED_FACTORS)
    return resolved | {name: run.factors[name] for name in further}


@dataclass(frozen=True, kw_only=True, slots=True)
class CellResult:
    """One replicate's outcome. Time, cost and tokens are the stack's own, summed over its tries.

    They are None when any try's is unknown, and when there is no verdict; for a capped run they
    are lower bounds.
    """

    runs: tuple[Run, ...]  # every launch, oldest first
    counted: tuple[Run, ...]  # those with a verdict, or else the capped one
    run: Run  # the one that decides: the last with a verdict, or else the last
    stack: Stack
    duration_seconds: float | None
    cost_usd: float | None
    tokens: int | None
    turns: int | None

    @property
    def experiment(self) -> str:
        return self.run.experiment

    @property
    def task(self) -> str:
        return self.run.task

    @property
    def replicate(self) -> int:
        return self.run.replicate

    @property
    def levels(self) -> dict[str, str]:
        return dict(self.stack)

    @property
    def status(self) -> str:
        return self.run.status

    @property
    def has_verdict(self) -> bool:
        return self.run.status in VERDICTS

    @property
    def passed(self) -> bool:
        return self.run.status == "passed"

    @property
    def first_try(self) -> bool:
        """It passed with no second try."""
        return self.passed and self.run.attempt == 1

    @property
    def second_try(self) -> bool:
        return self.run.attempt > 1

    @property
    def lacks_first_attempt(self) -> bool:
        """Its figures leave out the first try, as those of an imported second try do."""
        return self.runs[0].attempt > 1

    @property
    def spend_usd(self) -> float:
        """All that is known to have been paid: errors, interruptions and the judge too."""
        return sum((run.cost_usd or 0) + (run.judge_cost_usd or 0) for run in self.runs)


def cell_results(runs: Iterable[Run], *, by_node_id: bool = False) -> list[CellResult]:
    """Oldest first. A replicate that was run afresh, and not resumed, is a result of its own.

    So is a launch to which a fixture gave other levels than the one before, unless `by_node_id`.
    """
    chains: list[tuple[Stack, list[Run]]] = []
    by_cell: dict[tuple[str, str, Stack, int], list[list[Run]]] = defaultdict(list)
    by_typed: dict[tuple[str, CellKey], list[list[Run]]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: (run.started_at or "", run.launch, run.attempt)):
        stack = tuple(levels_of(run).items())
        earlier = by_cell[run.experiment, run.task, stack, run.replicate]
        typed = []
        if by_node_id:
            typed = by_typed[run.experiment, cell_key(run.task, run.factors, run.replicate)]
        if chain := _continued_by(run, earlier + typed):
            chain.append(run)
        else:
            chains.append((stack, chain := [run]))
            earlier.append(chain)
            typed.append(chain)
    return [_fold(stack, chain) for stack, chain in chains]


def result_of(run: Run, runs: Iterable[Run]) -> CellResult:
    """The result that this launch, one of `runs`, is part of."""
    return next(result for result in cell_results(runs) if run.id in (r.id for r in result.runs))


def _is_foreign(run: Run) -> bool:
    """From adrianco/retort, whose rows omit a default model and a second try's first."""
    return run.imported_from not in (None, CSV_SOURCE, HARBOR_SOURCE)


def _continued_by(run: Run, chains: list[list[Run]]) -> list[Run] | None:
    if _is_foreign(run) or (run.launch == 1 and run.attempt == 1):
        return None
    candidates = [chain for chain in reversed(chains) if _follows(run, chain[-1])]
    # Two cells share their resolved levels where a fixture has changed one's.
    candidates.sort(key=lambda chain: chain[-1].factors != run.factors)
    same_session = [chain for chain in candidates if chain[-1].session == run.session]
    return next(iter(same_session or candidates), None)


def _follows(run: Run, last: Run) -> bool:
    return run.attempt > last.attempt or (
        run.attempt == last.attempt and last.status not in VERDICTS
    )


def _fold(stack: Stack, chain: list[Run]) -> CellResult:
    counted = [run for run in chain if run.status in VERDICTS]
    if not counted and chain[-1].status == "capped":
        counted = chain[-1:]
    return CellResult(
        runs=tuple(chain),
        counted=tuple(counted),
        run=(counted or chain)[-1],
        stack=stack,
        duration_seconds=_total([run.duration_seconds for run in counted]),
        cost_usd=_total([run.cost_usd for run in counted]),
        tokens=_total([run.tokens for run in counted]),
        turns=_total([run.turns for run in counted]),
    )


def _total(parts: list[Number | None]) -> Number | None:
    known = [part for part in parts if part is not None]
    return sum(known) if known and len(known) == len(parts) else None
