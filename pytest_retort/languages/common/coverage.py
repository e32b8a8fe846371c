"""Line coverage: the tools' reports, and one meaning for every language."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from pytest_retort.errors import NotMeasured
from pytest_retort.languages.common.sources import (
    expecting,
    report_json,
    report_text,
    report_xml,
    source_files,
    text_of,
)
from pytest_retort.languages.protocol import Language

# A file, a line in it that can run, and whether it did. A line may be given more than once.
LineHits = Iterable[tuple[Path, int, bool]]

CANNOT_RUN = re.compile(
    r"\s*($|//|/\*|\*|;|import\b|[)\]};,]+\s*$|(export |default |async )*function\b.*\{\s*$)"
)
TYPE_BLOCK = re.compile(r"^(export )?(interface|type) (.*\{\n( .*\n|\n)*\}|.*)", re.MULTILINE)

Hits = list[tuple[Path, int, bool]]

GCOV_LINE = re.compile(r" *(-|#####|=====|\d+)\*?: *(\d+):(.*)")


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


def read_lcov(report: Path) -> Hits:
    hits, file = [], None
    with expecting(report, "LCOV"):
        for record in report_text(report).splitlines():
            key, _, value = record.partition(":")
            if key == "SF":
                file = Path(value)
            elif key == "DA" and file:
                line, count = value.split(",")[:2]
                hits.append((file, int(line), float(count) > 0))
    return hits


def read_cobertura(report: Path) -> Hits:
    hits = []
    with expecting(report, "Cobertura"):
        root = report_xml(report, "coverage")
        folders = [Path(source.text or "") for source in root.iter("source")]
        for owner in root.iter("class"):
            name = owner.attrib["filename"]
            file = next((f / name for f in folders if (f / name).exists()), Path(name))
            for line in owner.iterfind("lines/line"):
                hits.append((file, int(line.attrib["number"]), int(line.attrib["hits"]) > 0))
    return hits


def read_jacoco(report: Path) -> Hits:
    """The files are named by their package, as `com/shop/Cart.java`."""
    with expecting(report, "JaCoCo's XML"):
        return [
            (
                Path(package.attrib["name"], file.attrib["name"]),
                int(line.attrib["nr"]),
                int(line.attrib["ci"]) > 0,
            )
            for package in report_xml(report, "report").iter("package")
            for file in package.iter("sourcefile")
            for line in file.iter("line")
        ]


def read_gcov(report: Path) -> Hits:
    """The annotated source that both `gcov -t` and `llvm-cov gcov -t` print."""
    hits, file = [], None
    for record in filter(None, map(GCOV_LINE.match, report_text(report).split("\n"))):
        count, line, text = record.groups()
        if line == "0" and text.startswith("Source:"):
            file = Path(text.removeprefix("Source:"))
        elif count != "-" and file:
            hits.append((file, int(line), count.isdigit() and int(count) > 0))
    return hits


def read_llvm_json(report: Path) -> Hits:
    """`llvm-cov export`. Each segment is where a count starts to hold, until the next one."""
    hits = []
    with expecting(report, "llvm-cov's JSON"):
        for file in report_json(report)["data"][0]["files"]:
            for start, end in pairwise(file["segments"]):
                line, _, count, has_count, _, is_gap = start[:6]
                if has_count and not is_gap:
                    hits += [
                        (Path(file["filename"]), n, count > 0) for n in range(line, end[0] + 1)
                    ]
    return hits
