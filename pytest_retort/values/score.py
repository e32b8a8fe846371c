"""What the scorer found. It holds no verdict: `verdict.decide` draws that."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pytest_retort.values.attempt import Usage


@dataclass(frozen=True, kw_only=True)
class CaseResult:
    id: str
    outcome: Literal["passed", "failed", "skipped"]
    message: str = ""


@dataclass(frozen=True, kw_only=True)
class SuiteResult:
    """One run of a project's tests, read from a report that the scorer made."""

    cases: tuple[CaseResult, ...] = ()
    problem: str | None = None  # the work's fault: did not build, hung, report not to be trusted
    coverage: float | None = None  # lines of source run ÷ lines that can run
    coverage_note: str | None = None  # why coverage is None
    runner: str = ""

    def count(self, outcome: str) -> int:
        return sum(case.outcome == outcome for case in self.cases)

    @property
    def passed(self) -> int:
        return self.count("passed")

    @property
    def failed(self) -> int:
        return self.count("failed")

    @property
    def skipped(self) -> int:
        return self.count("skipped")


@dataclass(frozen=True, kw_only=True)
class RequirementResult:
    id: str
    text: str
    met: bool
    decided_by: Literal["checks", "hidden-tests", "judge", "verifier"] = "checks"
    evidence: str = ""  # what was asked, expected and got; never shown to an agent
    judge_met: bool | None = None
    judge_evidence: str = ""


@dataclass(frozen=True, kw_only=True)
class Finding:
    severity: str
    kind: str
    place: str = ""
    text: str = ""


@dataclass(frozen=True, kw_only=True)
class Judgement:
    """A model's opinion. It decides only requirements that have no check."""

    model: str
    findings: tuple[Finding, ...] = ()
    idiomatic: float | None = None
    summary: str = ""
    false_claims: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()  # files cut or omitted, since the work was too large
    reply: str = ""
    refusal: str | None = None  # why it could not run, if the next cell would fare no better
    usage: Usage = field(default_factory=Usage)


@dataclass(frozen=True, kw_only=True)
class Measurement:
    value: float | None = None
    reason: str | None = None  # why the value is None


@dataclass(frozen=True, kw_only=True)
class WrittenFile:
    path: str
    lines: int  # non-blank lines that the agent wrote
    is_test: bool = False


@dataclass(frozen=True, kw_only=True)
class Score:
    tests: SuiteResult | None = None
    tests_required: bool = True
    seed_tests: SuiteResult | None = None  # the seed's original tests, restored
    requirements: tuple[RequirementResult, ...] = ()
    reward: float | None = None  # of a container task's verifier; 1 is full
    rewards: Mapping[str, float] = field(default_factory=dict)  # all that it wrote, by name
    error: str | None = None  # the harness broke while scoring
    lines: int | None = None
    files: tuple[WrittenFile, ...] = ()
    measures: Mapping[str, Measurement] = field(default_factory=dict)
    judgement: Judgement | None = None
    first_answer_seconds: float | None = None
    median_answer_seconds: float | None = None
    bench: Mapping[str, str] = field(default_factory=dict)  # checks, judge, scoring version
    disturbances: Mapping[str, str] = field(default_factory=dict)  # of the machine, by phase
    flaky: bool = False  # it was scored twice, and the scores differ for no known reason
    scored_at: str | None = None
    seconds: float | None = None

    @property
    def requirement_coverage(self) -> float | None:
        if self.error or not self.requirements:
            return None
        return sum(result.met for result in self.requirements) / len(self.requirements)
