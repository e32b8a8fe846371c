"""What `effects` explains: time and cost on a log scale, and passing as a share."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from pytest_retort.reports.figures import dollars, duration, percent, times
from pytest_retort.reports.summary import Figure, whole_cost, whole_time
from pytest_retort.stats.intervals import Estimate
from pytest_retort.store.cells import CellResult


@dataclass(frozen=True)
class Response:
    name: str
    key: str
    figure: Figure
    show: Callable[[float], str]
    is_log: bool

    def of(self, result: CellResult) -> float | None:
        value = self.figure(result)
        if not self.is_log:
            return value
        return math.log(value) if value and value > 0 else None

    def estimate(self, value: float, reach: float | None, n: int, floor: float) -> Estimate:
        """Back on the figure's own scale. A share stays between `floor` and 1."""

        def restored(number: float) -> float:
            return math.exp(min(number, 50)) if self.is_log else min(max(number, floor), 1)

        if reach is None:
            return Estimate(restored(value), n)
        return Estimate(restored(value), n, restored(value - reach), restored(value + reach))

    def show_effect(self, effect: float) -> str:
        return times(effect) if self.is_log else f"{round(effect * 100):+} points"


RESPONSES = (
    Response("time", "duration_seconds", whole_time, duration, is_log=True),
    Response("cost", "cost_usd", whole_cost, dollars, is_log=True),
    Response("passing", "pass_rate", lambda result: float(result.passed), percent, is_log=False),
)
