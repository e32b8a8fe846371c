"""Say why a check failed: what was asked, expected and got, with no traceback."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

LONGEST_LINE = 400
LONGEST_REASON = 1500
ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")


class SolutionFault(Exception):
    """The solution did not build, start or answer. The message is the whole evidence."""


@dataclass
class Exchange:
    """The last thing that a fixture asked of the solution."""

    asked: str
    got: str = "no answer"


def describe(
    error: pytest.ExceptionInfo[BaseException], checks: Path, last: Exchange | None
) -> str:
    if isinstance(error.value, SolutionFault):
        return shorten(str(error.value), LONGEST_REASON)
    lines = ["wrong answer" if last else "not met"]
    if last:
        lines.append(f"asked: {one_line(last.asked)}")
    lines.append(f"expected: {_expectation(error, checks)}")
    if last:
        lines.append(f"got: {one_line(last.got)}")
    return "\n".join(lines)


def shorten(text: str, length: int) -> str:
    """Printable, and cut in the middle: a program's last words matter as much as its first."""
    if len(text) > length:
        text = f"{text[: length // 2]} [...] {text[-(length // 2) :]}"
    return ESCAPES.sub("", text).encode(errors="replace").decode().strip()


def one_line(text: str) -> str:
    return shorten(text, LONGEST_LINE).replace("\n", "\\n")


def _expectation(error: pytest.ExceptionInfo[BaseException], checks: Path) -> str:
    message = str(error.value).strip()
    statement = _failed_statement(error, checks)
    if not isinstance(error.value, AssertionError | pytest.fail.Exception):
        first_line = message.partition("\n")[0]
        return f"{one_line(statement)}, but {error.typename}: {one_line(first_line)}"
    if message.startswith("assert "):
        values = message.removeprefix("assert ").partition("\n")[0]
        return f"{one_line(statement)}, but found {one_line(values)}"
    own_words, _, explanation = message.partition("\nassert ")
    values = explanation.partition("\n")[0]
    compared = f" ({one_line(values)})" if re.search(r" (==|<=?|>=?|in) ", values) else ""
    return one_line(" ".join(own_words.split()) or statement) + compared


def _failed_statement(error: pytest.ExceptionInfo[BaseException], checks: Path) -> str:
    for entry in reversed(error.traceback):
        if Path(entry.path).is_relative_to(checks):
            return " ".join(str(entry.statement).split()).removeprefix("assert ")
    return "the check to run"
