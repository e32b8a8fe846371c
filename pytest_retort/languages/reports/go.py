"""What `go test` writes: its JSON events and its coverage profile."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pytest_retort.languages.common.sources import text_of
from pytest_retort.languages.reports.files import report_text
from pytest_retort.languages.reports.junit import MESSAGE_LIMIT

OUTCOMES = {"pass": "passed", "fail": "failed", "skip": "skipped"}
FRAMING = re.compile(r"\s*(=== \w+|--- \w+:|FAIL|PASS|ok\s|coverage:|exit status)")
BLOCK = re.compile(r"(.+)/([^/]+):(\d+)\.(\d+),(\d+)\.(\d+) (\d+) (\d+)")
NO_CODE = re.compile(r"[\s{}(),]*(//.*)?")


@dataclass
class Outcome:
    word: str = "failed"  # until it is seen to end
    said: str = ""

    def hear(self, text: str) -> None:
        if len(self.said) < MESSAGE_LIMIT and not FRAMING.match(text):
            self.said += text


@dataclass
class Package(Outcome):
    tests: dict[str, Outcome] = field(default_factory=dict)


def read_events(report: Path) -> dict[str, Package]:
    """By import path. What a compiler said of a package is in the package's `said`."""
    packages: dict[str, Package] = {}
    builds: dict[str, Outcome] = {}
    for event in _events(report):
        if "Package" not in event:
            builds.setdefault(event.get("ImportPath", ""), Outcome()).hear(event.get("Output", ""))
            continue
        package = packages.setdefault(event["Package"], Package())
        subject = package.tests.setdefault(event["Test"], Outcome()) if "Test" in event else package
        subject.hear(event.get("Output", ""))
        if build := builds.get(event.get("FailedBuild", "-")):
            subject.hear(build.said)
        subject.word = OUTCOMES.get(event.get("Action", ""), subject.word)
    return packages


def _events(report: Path) -> Iterator[dict[str, str]]:
    if not report.is_file():
        return
    with report.open("rb") as lines:
        for line in lines:
            try:
                event = json.loads(line)
            except ValueError:
                continue
            if isinstance(event, dict):
                yield {key: value for key, value in event.items() if isinstance(value, str)}


def read_profile(report: Path, folders: Mapping[str, Path]) -> Iterator[tuple[Path, int, bool]]:
    """Go counts blocks of statements. These are the lines of each on which there is code."""
    texts: dict[Path, list[bytes]] = {}
    for block in filter(None, map(BLOCK.fullmatch, report_text(report).splitlines())):
        first, start, last, end, statements, count = map(int, block.groups()[2:])
        if block[1] not in folders or not statements:
            continue
        file = folders[block[1]] / block[2]
        if file not in texts:
            texts[file] = text_of(file).encode().split(b"\n")
        for number, line in enumerate(texts[file][first - 1 : last], first):
            code = line[start - 1 if number == first else 0 : end - 1 if number == last else None]
            if not NO_CODE.fullmatch(code.decode(errors="replace")):
                yield file, number, count > 0
