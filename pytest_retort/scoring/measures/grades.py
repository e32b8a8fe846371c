"""Two scores from 0 to 1. They rest on counts and maxima, since padding dilutes any share."""

from __future__ import annotations

from collections.abc import Mapping
from statistics import fmean

from pytest_retort.scoring.measures.duplication import repeated_lines
from pytest_retort.scoring.measures.functions import complexity, function_length
from pytest_retort.scoring.measures.lint import lint_findings
from pytest_retort.scoring.measures.protocol import Measure, StaticWork


class CodeQuality(Measure):
    names = ("code_quality",)

    def measure(self, work: StaticWork) -> Mapping[str, float]:
        lint = _grade(work.once(lint_findings), half_at=10)
        return {"code_quality": lint * _grade(work.once(repeated_lines), half_at=100)}


class Maintainability(Measure):
    names = ("maintainability",)

    def measure(self, work: StaticWork) -> Mapping[str, float]:
        grades = (
            _grade(function_length(work), half_at=100),
            _grade(complexity(work) - 1, half_at=20),
            _grade(work.once(repeated_lines), half_at=100),
        )
        return {"maintainability": fmean(grades)}


def _grade(faults: int, *, half_at: int) -> float:
    return half_at / (half_at + faults)


def pytest_retort_measures() -> list[Measure]:
    return [CodeQuality(), Maintainability()]
