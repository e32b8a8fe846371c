"""The tests in a verifier's reports, which are in the Common Test Report Format."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from pytest_retort.agents.logs.events import parse, table, tables, text
from pytest_retort.values.score import RequirementResult

LONGEST_EVIDENCE = 4000
LONGEST_NAME = 300
_NAMED = re.compile(r"""--ctrf[= ]+["']?([^\s"';|&\\)]+)""")
_COMMENT = re.compile(r"(^|\s)#.*")


def results(files: Mapping[str, str]) -> Iterator[RequirementResult]:
    """A test that was skipped decides nothing."""
    for name in sorted(files):
        for test in _tests(files[name]) if name.endswith(".json") else ():
            status, title = text(test.get("status")), text(test.get("name"))[:LONGEST_NAME]
            said = filter(None, (text(test.get(key)).strip() for key in ("message", "trace")))
            if title and status not in ("skipped", "pending"):
                yield RequirementResult(
                    id=title,
                    text="This test passes.",
                    met=status == "passed",
                    decided_by="verifier",
                    evidence="" if status == "passed" else "\n".join(said)[-LONGEST_EVIDENCE:],
                )


def missing_reports(script: str, files: Mapping[str, str]) -> list[str]:
    """Those that the script asks its test runner for, and that hold no test."""
    paths = [PurePosixPath(path) for path in _NAMED.findall(_COMMENT.sub("", script))]
    ours = [path for path in paths if "verifier" in path.parts or "$" in str(path.parent)]
    names = dict.fromkeys(path.name for path in ours if "$" not in path.name)
    return [name for name in names if not _tests(files.get(name, ""))]


def _tests(report: str) -> list[Mapping[str, object]]:
    return list(tables(table(parse(report.encode()).get("results")).get("tests")))
