"""One amount, cost or time, as the history has it: for a stack, and for a sum of cells."""

from __future__ import annotations

import math
from collections import defaultdict, deque
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from pytest_retort.planning.forecast.log_model import STACK_VARIANCE, LogModel
from pytest_retort.store.cells import Stack

# Variances of log amounts.
RUN_VARIANCE = 0.3**2  # between replicates
DRIFT_VARIANCE = 0.45**2  # between experiments: agents, models and machines change
RANGE_Z = 1.645  # a 90% range
LATEST_RUNS = 20  # of a stack
LATEST_STACKS = 2000  # that the model is fitted to


@dataclass(frozen=True)
class Estimate:
    mean: float
    is_own: bool  # from runs of this very stack
    doubts: Mapping[Hashable, float]  # variances by source; cells that share one err together


@dataclass(frozen=True)
class Total:
    expected: float
    low: float
    high: float


class Amounts:
    """A stack here includes its task."""

    def __init__(self) -> None:
        self._own: dict[Stack, deque[float]] = {}  # the stack that ran last is last
        self._bounds: dict[Stack, float] = {}
        self._known: dict[Stack, Estimate | None] = {}
        self._free: set[tuple[str | None, str | None]] = set()
        self._model: LogModel | None = None

    def add(self, stack: Stack, amount: float, *, is_bound: bool) -> None:
        self._known.pop(stack, None)
        if is_bound:
            self._bounds[stack] = max(amount, self._bounds.get(stack, 0))
        else:
            self._own[stack] = self._own.pop(stack, deque(maxlen=LATEST_RUNS))
            self._own[stack].append(amount)

    def refit(self) -> None:
        latest = list(self._own.items())[-LATEST_STACKS:]
        means = [(dict(stack), fmean(amounts)) for stack, amounts in latest]
        logs = [(levels, math.log(mean)) for levels, mean in means if mean > 0]
        self._model = LogModel(logs) if logs else None
        self._free = {_maker(levels) for levels, mean in means if mean == 0}
        self._free -= {_maker(levels) for levels, _ in logs}
        self._known.clear()

    def of(self, stack: Stack) -> Estimate | None:
        if stack not in self._known:
            self._known[stack] = self._from_own(stack) or self._borrowed(stack)
        return self._known[stack]

    def _from_own(self, stack: Stack) -> Estimate | None:
        if not (amounts := self._own.get(stack)):
            return None
        return Estimate(fmean(amounts), True, {stack: RUN_VARIANCE / len(amounts)})

    def _borrowed(self, stack: Stack) -> Estimate | None:
        """Another task or model can differ tenfold, so nothing is borrowed across those."""
        levels, model = dict(stack), self._model
        if _maker(levels) in self._free:
            return Estimate(0, False, {})
        needed = ("task", "model" if "model" in levels else "agent")
        if model is None or not all(model.has_seen(name, levels.get(name)) for name in needed):
            return None
        mean = math.exp(model.predict(levels) + STACK_VARIANCE / 2)
        doubts: dict[Hashable, float] = {stack: STACK_VARIANCE}
        doubts.update(model.doubts(levels).items())
        return Estimate(max(mean, self._bounds.get(stack, 0)), False, doubts)


def total_of(estimates: Sequence[Estimate]) -> Total:
    """One estimate for each cell. The sum is taken to be log-normal too."""
    expected = sum(estimate.mean for estimate in estimates)
    if not expected:
        return Total(0, 0, 0)
    variance = DRIFT_VARIANCE
    errors: dict[Hashable, float] = defaultdict(float)
    for estimate in estimates:
        share = estimate.mean / expected
        variance += share**2 * RUN_VARIANCE
        for source, doubt in estimate.doubts.items():
            errors[source] += share * math.sqrt(doubt)
    variance += sum(error**2 for error in errors.values())
    reach = math.exp(RANGE_Z * math.sqrt(variance))
    return Total(expected, expected / reach, expected * reach)


def _maker(levels: Mapping[str, str]) -> tuple[str | None, str | None]:
    return levels.get("agent"), levels.get("model")
