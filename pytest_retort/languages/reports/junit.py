"""JUnit XML, as test runners write it."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from pytest_retort.values.score import CaseResult

MESSAGE_LIMIT = 2000


class UnreadableReport(Exception):
    """A report is missing, cut off or not of its format."""


def read_junit(*reports: Path) -> tuple[CaseResult, ...]:
    """Each case of the reports, as `classname::name`. The suites' own totals are not believed."""
    return tuple(_case(element) for report in reports for element in _case_elements(report))


def _case_elements(report: Path) -> Iterable[ElementTree.Element]:
    if report.is_symlink() or not report.is_file():
        raise UnreadableReport(f"the runner wrote no {report.name}")
    try:
        root = ElementTree.parse(report).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise UnreadableReport(f"{report.name} is not XML: {error}") from error
    if root.tag not in ("testsuites", "testsuite"):
        raise UnreadableReport(f"{report.name} is not a JUnit report")
    return root.iter("testcase")


def _case(element: ElementTree.Element) -> CaseResult:
    name, owner = element.get("name", ""), element.get("classname", "")
    case_id = f"{owner}::{name}" if owner and owner != name else name
    for child in element:
        if child.tag in ("failure", "error"):
            return CaseResult(id=case_id, outcome="failed", message=_message(child))
    if (skipped := element.find("skipped")) is not None:
        return CaseResult(id=case_id, outcome="skipped", message=_message(skipped))
    if element.get("status") in ("disabled", "notrun"):
        return CaseResult(id=case_id, outcome="skipped")
    return CaseResult(id=case_id, outcome="passed")


def _message(element: ElementTree.Element) -> str:
    return (element.get("message") or element.text or "").strip()[:MESSAGE_LIMIT]
