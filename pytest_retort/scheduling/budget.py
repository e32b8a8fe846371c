"""What the experiment may spend."""

from __future__ import annotations

import math
from collections.abc import Iterable

from pytest_retort.reports.figures import dollars
from pytest_retort.values.run import Run

DEFAULT_USD = 20.0
HOW_TO_CHANGE = "--retort-budget or limits.total_cost_usd"


class Budget:
    """A budget that the user gave stops running cells too; the default only holds back new ones."""

    def __init__(self, limit_usd: float | None, earlier: Iterable[Run] = ()) -> None:
        self.is_given = limit_usd is not None
        self.limit_usd = DEFAULT_USD if limit_usd is None else limit_usd
        self.spent_usd = 0.0
        self._by_run: dict[str, float] = {}
        for run in earlier:
            self.settle(run)

    def follow(self, run_id: str, cost_usd: float | None) -> None:
        """A run's cost so far, in place of what was known of it before."""
        if cost_usd is not None:
            self.spent_usd += cost_usd - self._by_run.get(run_id, 0)
            self._by_run[run_id] = cost_usd

    def settle(self, run: Run) -> None:
        self.follow(run.id, run.cost_usd)
        self.follow(f"{run.id} judge", run.judge_cost_usd)

    @property
    def left_usd(self) -> float:
        return round(self.limit_usd - self.spent_usd, 9)

    @property
    def stops_runs(self) -> bool:
        return self.is_given and self.limit_usd < math.inf

    def refusal(self) -> str | None:
        """Why no new cell may start."""
        if self.left_usd > 0:
            return None
        kind = "budget" if self.is_given else "default budget"
        return (
            f"the {kind} of {dollars(self.limit_usd)} is spent; "
            f"raise {HOW_TO_CHANGE}, and add --retort-resume"
        )

    def describe(self) -> str:
        limit = "no limit" if self.limit_usd == math.inf else dollars(self.limit_usd)
        earlier = f", of which {dollars(self.spent_usd)} is spent" if self.spent_usd else ""
        if self.is_given:
            return f"budget: {limit}{earlier}"
        return (
            f"budget: none given, so no cell starts past {limit}{earlier}; "
            f"change that with {HOW_TO_CHANGE}"
        )


def has_unknown_cost(run: Run) -> bool:
    """A run that broke before its agent started has no cost to know."""
    return run.cost_usd is None and (
        run.duration_seconds is not None or run.usage_partial or run.archived
    )
