"""Each test's result, from JUnit XML and from the formats of runners that write none."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from pytest_retort.languages.common.sources import expecting, report_json, report_text, report_xml
from pytest_retort.values.score import CaseResult

Outcome = Literal["passed", "failed", "skipped"]

OUTCOMES: dict[str, Outcome] = {
    "passed": "passed",
    "ok": "passed",
    "skipped": "skipped",
    "pending": "skipped",
    "todo": "skipped",
    "disabled": "skipped",
    "ignored": "skipped",
    "notexecuted": "skipped",
    "inconclusive": "skipped",
}
COMMON_TEST_CASE = re.compile(r"^=case +(\S+)\n(?:(?!=case ).*\n)*?=result +(\w+):? ?(.*)", re.M)
# `Suite.name` on Linux, `-[Module.Suite name]` on macOS
XCTEST_CASE = re.compile(
    r"Test Case '(?:-\[\w+\.)?(\w+)[. ](\w+)\]?' (started|passed|failed|skipped)"
)
TAP_LINE = re.compile(r"^(not )?ok\b *(\d*)[ :-]*([^#\n]*)(# *(?i:skip|todo))?", re.MULTILINE)
COMMON_TEST_SETUP = re.compile(r":(init|end)_per_(suite|group)$")

MESSAGE_LIMIT = 2000


def case(case_id: str, word: str, message: str = "") -> CaseResult:
    """A word that we do not know is never a pass."""
    outcome = OUTCOMES.get(word.lower(), "failed")
    return CaseResult(id=case_id, outcome=outcome, message=message.strip()[:MESSAGE_LIMIT])


def read_junit(*reports: Path) -> tuple[CaseResult, ...]:
    """Each case of the reports, as `classname::name`. The suites' own totals are not believed."""
    cases: list[CaseResult] = []
    for report in reports:
        with expecting(report, "a JUnit report"):
            cases += map(
                _junit_case, report_xml(report, "testsuites", "testsuite").iter("testcase")
            )
    return tuple(cases)


def _junit_case(element: ElementTree.Element) -> CaseResult:
    name, owner = element.get("name", ""), element.get("classname", "")
    case_id = f"{owner}::{name}" if owner and owner != name else name
    for tag in ("failure", "error", "skipped"):
        if (child := element.find(tag)) is not None:
            return case(case_id, tag, child.get("message") or child.text or "")
    return case(case_id, "skipped" if element.get("status") in ("disabled", "notrun") else "passed")


def read_case_lines(report: Path) -> list[CaseResult]:
    """What our own reporters write: `[id, outcome, message]` as JSON, one a line."""
    with expecting(report, "a list of cases"):
        return [case(*json.loads(line)) for line in report_text(report).split("\n") if line]


def read_jest(report: Path, project: Path) -> tuple[list[CaseResult], list[str]]:
    """The cases of jest's or vitest's JSON, and why each file that failed to load did so."""
    cases, unloaded = [], []
    with expecting(report, "jest's JSON"):
        for file in report_json(report)["testResults"]:
            name = os.path.relpath(os.path.realpath(file["name"]), project.resolve())
            for test in file["assertionResults"]:
                title = " > ".join(filter(None, [*test["ancestorTitles"], test["title"]]))
                message = "\n".join(test.get("failureMessages") or ())
                cases.append(case(f"{name}::{title}", test["status"], message))
            if file["status"] == "failed" and not file["assertionResults"]:
                unloaded.append(f"{name}: {' '.join(file['message'].split())[:MESSAGE_LIMIT]}")
    return cases, unloaded


def read_trx(report: Path) -> list[CaseResult]:
    with expecting(report, "TRX"):
        root = report_xml(report, "TestRun")
        owners = {
            test.get("id"): method.get("className", "")
            for test in root.iterfind("{*}TestDefinitions/{*}UnitTest")
            for method in test.iterfind("{*}TestMethod")
        }
        cases = []
        for result in root.iterfind("{*}Results/{*}UnitTestResult"):
            owner = owners[result.attrib["testId"]]
            name = result.attrib["testName"].removeprefix(f"{owner}.")
            message = result.findtext(".//{*}Message", "")
            cases.append(case(f"{owner}::{name}", result.attrib["outcome"], message))
        return cases


def read_common_test(report: Path) -> list[CaseResult]:
    """Erlang's `suite.log`. A suite's set-up is no test, but counts if it fails."""
    cases = []
    for name, word, message in COMMON_TEST_CASE.findall(report_text(report)):
        result = case(name.replace(":", "::"), word, message)
        if result.outcome == "failed" or not COMMON_TEST_SETUP.search(name):
            cases.append(result)
    return cases


def read_tap(output: str) -> list[CaseResult]:
    """The `ok` and `not ok` lines of the Test Anything Protocol."""
    return [
        case(name.strip() or number, "skipped" if excuse else "failed" if failed else "passed")
        for failed, number, name, excuse in TAP_LINE.findall(output)
        if name.strip() or number
    ]


def read_xctest(output: str) -> list[CaseResult]:
    """What XCTest prints. A test that started and did not end has failed."""
    words = {(owner, name): word for owner, name, word in XCTEST_CASE.findall(output)}
    cases = []
    for (owner, name), word in words.items():
        said = re.findall(rf"error: .*\b{owner}[. ]{name}\]? : (.*)", output)
        cases.append(case(f"{owner}::{name}", word, "\n".join(said)))
    return cases
