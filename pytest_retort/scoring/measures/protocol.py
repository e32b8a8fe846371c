"""What a measure offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from pytest_retort.errors import NotMeasured
from pytest_retort.languages.protocol import Language, Site
from pytest_retort.values.score import Measurement, WrittenFile

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class StaticWork:
    """Finished work that can be read, but not built or run."""

    path: Path
    baseline: Path  # the files as the agent got them
    files: tuple[WrittenFile, ...]  # those that the agent added or changed
    project: Path
    language: Language
    _answers: dict[object, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def once(self, question: Callable[[Self], T]) -> T:
        """`question(self)`, worked out once for all the measures. A failure is remembered too."""
        if question not in self._answers:
            try:
                self._answers[question] = question(self)
            except Exception as error:
                self._answers[question] = error
        answer: T = self._answers[question]
        if isinstance(answer, Exception):
            raise answer
        return answer


@dataclass(frozen=True, kw_only=True)
class Work(StaticWork):
    """Finished work, as a measure sees it."""

    site: Site


class Measure(ABC):
    names: tuple[str, ...]  # the figures that it gives

    @abstractmethod
    def measure(self, work: Work) -> Mapping[str, float | Measurement | None]:
        """Any exception makes these figures NULL, with its message as the reason.

        To leave out one figure alone, give `Measurement(reason=...)` for it.
        """


def figure(work: StaticWork, question: Callable[[StaticWork], float]) -> Measurement:
    """One figure of several, which can be missing by itself."""
    try:
        return Measurement(value=float(question(work)))
    except NotMeasured as reason:
        return Measurement(reason=str(reason))
