"""Source that repeats other source."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pytest_retort.scoring.measures.code import CodeFile, source_of
from pytest_retort.scoring.measures.protocol import Measure, StaticWork

STRETCH = 5  # lines
# What any two files have in common: brackets, block ends and imports (in Go, a bare string).
BOILERPLATE = re.compile(
    r'\W*$|end\W*$|"[^"]*"$|(import|from|using|use|package|alias|# ?(include|import))[ (<"]'
)


@dataclass(frozen=True, kw_only=True)
class Stretch:
    text: tuple[str, ...]
    new_lines: frozenset[tuple[int, int]]  # the file's place in the list, and the line's number


class Duplication(Measure):
    names = ("repeated_lines", "duplication")

    def measure(self, work: StaticWork) -> Mapping[str, float]:
        repeated = work.once(repeated_lines)
        written = sum(len(file.new_source) for file in source_of(work))
        return {"repeated_lines": repeated, "duplication": repeated / written}


def repeated_lines(work: StaticWork) -> int:
    """The first copy is free. Where the seed has one, that is the first."""
    stretches = [s for index, file in enumerate(source_of(work)) for s in _stretches(index, file)]
    seen, repeated = set(), set[tuple[int, int]]()
    for stretch in sorted(stretches, key=lambda each: len(each.new_lines)):
        if stretch.text in seen:
            repeated |= stretch.new_lines
        seen.add(stretch.text)
    return len(repeated)


def _stretches(index: int, file: CodeFile) -> Iterator[Stretch]:
    numbers = [number for number, line in file.source.items() if not BOILERPLATE.match(line)]
    for start in range(len(numbers) - STRETCH + 1):
        lines = numbers[start : start + STRETCH]
        yield Stretch(
            text=tuple(file.source[line] for line in lines),
            new_lines=frozenset((index, line) for line in lines if line in file.new_source),
        )


def pytest_retort_measures() -> list[Measure]:
    return [Duplication()]
