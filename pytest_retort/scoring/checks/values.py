"""What passes between the scorer and the checks' process."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class OwnTests:
    passed: int
    failed: int
    added: int  # those of `passed` that the seed did not have


@dataclass(frozen=True, kw_only=True)
class Timeouts:
    """How many seconds a solution gets."""

    build: float = 600
    start: float = 60
    answer: float = 30
    run: float = 60
    check: float = 300  # for all else that one check waits on


@dataclass(frozen=True, kw_only=True)
class CheckedWork:
    """The work under check."""

    path: Path  # the project, where run.sh lies
    root: Path  # the whole workspace
    cache: Path  # for the checks' own use, across runs; it may not exist yet
    language: str
    seed: Path
    env: Mapping[str, str]
    limits: Timeouts


@dataclass(frozen=True)
class CheckResult:
    id: str  # "test_api.py::test_create[null]"
    requirements: tuple[str, ...]
    passed: bool
    evidence: str = ""


@dataclass(frozen=True)
class ChecksResult:
    cases: tuple[CheckResult, ...] = ()
    first_answer_seconds: float | None = None
    median_answer_seconds: float | None = None


@dataclass(frozen=True, kw_only=True)
class ChecksError:
    """Why the checks cannot give a verdict."""

    problem: str
    file: Path | None = None
    line: int | None = None
    missing_program: bool = False
