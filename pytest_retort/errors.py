"""The exceptions, each named for whose fault it is."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Place:
    """Where in a user's file something stands."""

    file: Path
    line: int | None = None

    def __str__(self) -> str:
        return str(self.file) if self.line is None else f"{self.file}:{self.line}"


class RetortError(Exception):
    """A fault that is shown as its message, with no traceback."""


class BadInput(RetortError):
    """The user's file or option is wrong. Raised before any money is spent."""

    def __init__(self, problem: str, *, cure: str = "", place: Place | None = None) -> None:
        self.problem, self.cure, self.place = problem, cure, place
        prefix = f"{place}: " if place else ""
        super().__init__(f"{prefix}{problem} {cure}".strip())


class SettingRefused(BadInput):
    """An agent would ignore or lower a setting. The matrix reader adds the place of `key`."""

    def __init__(self, key: str, problem: str, *, cure: str = "") -> None:
        self.key = key
        super().__init__(problem, cure=cure)


class BenchError(RetortError):
    """A harness fault. The run is an error, and does not lower a model's pass rate."""


class MissingProgram(BenchError):
    """An agent, toolchain or browser is not installed. The message gives the cure."""


class NotMeasured(RetortError):
    """A figure cannot be had. It is stored as NULL, with this message as the reason."""


class CellFailed(AssertionError):
    """The verdict `failed`: the stack did not get the task done."""


def without_logins(text: str) -> str:
    """For a message that quotes an address, which may hold a password. `git@` is none."""
    return re.sub(r"(?<!ssh)://[^/\s]*@", "://", text)
