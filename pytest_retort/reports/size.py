"""A run's size against the other passes of its task, so that an over-built one shows."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

from pytest_retort.reports.figures import ratio_of
from pytest_retort.values.run import Run

OVER_BUILT = 3  # times the median


class Sizes:
    """Compares within one language, since a line of C is not a line of Python."""

    def __init__(self, runs: Iterable[Run]) -> None:
        self._lines: dict[tuple[str, str | None], list[int]] = defaultdict(list)
        for run in runs:
            if run.status == "passed" and run.lines is not None:
                self._lines[run.task, run.language].append(run.lines)
        for lines in self._lines.values():
            lines.sort()

    def relative(self, run: Run) -> float | None:
        """Its lines ÷ the median of the other passes'."""
        lines = self._lines.get((run.task, run.language), [])
        if run.lines is None:
            return None
        own = bisect_left(lines, run.lines) if run.status == "passed" else len(lines)
        others = len(lines) - (run.status == "passed")
        if others < 1:
            return None
        low, high = (lines[index + (index >= own)] for index in ((others - 1) // 2, others // 2))
        return ratio_of(run.lines, (low + high) / 2)

    def is_over_built(self, run: Run) -> bool:
        return run.status == "passed" and (self.relative(run) or 0) >= OVER_BUILT
