"""Line coverage, with one meaning for every language."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from pytest_retort.errors import NotMeasured
from pytest_retort.languages.common.sources import source_files, text_of
from pytest_retort.languages.protocol import Language

# A file, a line in it that can run, and whether it did. A line may be given more than once.
LineHits = Iterable[tuple[Path, int, bool]]

CANNOT_RUN = re.compile(
    r"\s*($|//|/\*|\*|;|import\b|[)\]};,]+\s*$|(export |default |async )*function\b.*\{\s*$)"
)
TYPE_BLOCK = re.compile(r"^(export )?(interface|type) (.*\{\n( .*\n|\n)*\}|.*)", re.MULTILINE)


def share_run(hits: LineHits, language: Language, project: Path) -> float:
    """Lines of source that ran ÷ those that can. Tests, build output and libraries are left out."""
    by_file: dict[Path, dict[int, bool]] = {}
    for file, line, ran in hits:
        lines = by_file.setdefault(file, {})
        lines[line] = lines.get(line, False) or ran
    sources = {file.resolve() for file in source_files(language, project)}
    can_run, did_run = set(), set()
    for file, lines in by_file.items():
        if (path := (project / file).resolve()) in sources:
            can_run |= {(path, line) for line in lines}
            did_run |= {(path, line) for line, ran in lines.items() if ran}
    if not can_run:
        raise NotMeasured("the coverage report names no line of source")
    return len(did_run) / len(can_run)


def likely_code_lines(file: Path) -> set[int]:
    """For tools that take any line to be code, and for files that a tool never saw."""
    lines = enumerate(text_of(file).split("\n"), 1)
    return {n for n, line in lines if not CANNOT_RUN.match(line)} - lines_matching(TYPE_BLOCK, file)


def lines_matching(pattern: re.Pattern[str], file: Path) -> set[int]:
    text, lines = text_of(file), set[int]()
    for match in pattern.finditer(text):
        first = text.count("\n", 0, match.start()) + 1
        lines.update(range(first, first + match[0].count("\n") + 1))
    return lines


def with_unloaded(hits: LineHits, sources: Iterable[Path]) -> LineHits:
    """Add the source that no test loaded, as not run. An empty report stays empty."""
    seen = set()
    for hit in hits:
        seen.add(hit[0])
        yield hit
    loaded = {file.resolve() for file in seen}
    for file in sources:
        if loaded and file.resolve() not in loaded:
            yield from ((file, line, False) for line in likely_code_lines(file))
