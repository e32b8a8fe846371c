"""What the scorer asks of a judge, and how far it takes the answer."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from pytest_retort.errors import BenchError
from pytest_retort.scoring.measures.protocol import Work
from pytest_retort.values.score import Judgement, RequirementResult
from pytest_retort.values.task import Requirement


@dataclass(frozen=True, kw_only=True)
class Question:
    """It holds nothing that names the stack."""

    prompt: str  # the task's
    requirements: tuple[Requirement, ...]
    work: Work
    last_message: str = ""


@dataclass(frozen=True, kw_only=True)
class Opinion:
    met: bool
    evidence: str = ""


@dataclass(frozen=True, kw_only=True)
class Answer:
    judgement: Judgement
    opinions: Mapping[str, Opinion]  # by requirement id


class JudgeFailed(BenchError):
    """No readable answer came. `judgement` holds the last reply, and what all tries cost."""

    def __init__(self, message: str, judgement: Judgement | None = None) -> None:
        super().__init__(message)
        self.judgement = judgement


Judge = Callable[[Question], Answer]


def merge(
    requirements: Sequence[Requirement], decided: Sequence[RequirementResult], answer: Answer
) -> tuple[RequirementResult, ...]:
    """The judge decides only what no check has. Beside a check, its opinion is merely kept."""
    by_checks = {result.id: result for result in decided}
    results = []
    for requirement in requirements:
        opinion = answer.opinions.get(requirement.id)
        if opinion is None:
            raise JudgeFailed(f"the judge gave no verdict on {requirement.id}", answer.judgement)
        result = by_checks.get(requirement.id) or RequirementResult(
            id=requirement.id,
            text=requirement.text,
            met=opinion.met,
            decided_by="judge",
            evidence=opinion.evidence,
        )
        results.append(replace(result, judge_met=opinion.met, judge_evidence=opinion.evidence))
    return tuple(results)
