"""How much of the runs one HTML file holds. docs/reports.md states these."""

from __future__ import annotations

import sys
from dataclasses import dataclass, fields

from pytest_retort.reports.figures import plural


@dataclass(frozen=True)
class Limits:
    runs_with_evidence: int = 1000
    work_in_all: int = 10_000_000  # characters of HTML, of all changes and transcripts
    highlighted: int = 250_000  # characters of code: Pygments takes seconds for a million
    change_lines: int = 1500  # of one run
    file_lines: int = 500
    steps: int = 200
    text: int = 2000  # characters of a message, a tool's input or output, or a line of code


NO_LIMITS = Limits(*(sys.maxsize for _ in fields(Limits)))
ELSEWHERE = "`retort view` shows all."


def shortened(text: str, most: int) -> str:
    """The start and the end are what a reader looks for."""
    if len(text) <= most:
        return text
    gap = plural(len(text) - most // 2 * 2, "character")
    return f"{text[: most // 2]}\n… {gap} left out …\n{text[-(most // 2) :]}"
