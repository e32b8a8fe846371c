"""Reading the report that `inside/retort_probe.py` writes."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_retort.values.score import CaseResult

SEVERITY = ("skipped", "passed", "failed")  # of a test's several reports, the gravest stands


@dataclass
class Report:
    started: bool = False
    finished: bool = False
    canary: str | None = None  # what a test that must fail was reported as instead
    collected: list[str] = field(default_factory=list)
    results: dict[str, CaseResult] = field(default_factory=dict)
    import_paths: list[str] = field(default_factory=list)

    @property
    def cases(self) -> tuple[CaseResult, ...]:
        unrun = [
            CaseResult(id=name, outcome="failed", message="collected, but never finished")
            for name in self.collected
            if name not in self.results
        ]
        return (*self.results.values(), *unrun)


def read_report(file: Path) -> Report:
    report = Report()
    for entry in _entries(file):
        report.started = True
        match entry:
            case {"collected": list(names)}:
                report.collected += map(str, names)
                report.finished = False
            case {"finished": True, "import_paths": list(paths)}:
                report.finished, report.import_paths = True, list(map(str, paths))
            case {"canary": str(outcome)}:
                report.canary = outcome
            case {"id": str(name), "outcome": outcome, "message": str(text)} if outcome in SEVERITY:
                before = report.results.get(name)
                if not before or SEVERITY.index(outcome) > SEVERITY.index(before.outcome):
                    report.results[name] = CaseResult(id=name, outcome=outcome, message=text)
    return report


def _entries(file: Path) -> Iterator[Any]:
    if not file.is_file():
        return
    with file.open("rb") as lines:
        for line in lines:
            try:
                yield json.loads(line)
            except (ValueError, RecursionError):
                continue
