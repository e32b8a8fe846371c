"""Opening a report, which the work's code could have cut off or replaced."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from pytest_retort.languages.reports.junit import UnreadableReport


def report_text(report: Path) -> str:
    if report.is_symlink() or not report.is_file():
        raise UnreadableReport(f"the runner wrote no {report.name}")
    return report.read_text(encoding="utf-8-sig", errors="replace")


@contextmanager
def expecting(report: Path, kind: str) -> Iterator[None]:
    """Turn whatever a report of the wrong shape makes its reader raise into UnreadableReport."""
    try:
        yield
    except (LookupError, ValueError, TypeError, AttributeError, ElementTree.ParseError) as error:
        raise UnreadableReport(f"{report.name} is not {kind}: {error!r}") from error


def report_json(report: Path) -> Any:
    return json.loads(report_text(report))


def report_xml(report: Path, root_tag: str) -> ElementTree.Element:
    root = ElementTree.fromstring(report_text(report))
    if root.tag.rpartition("}")[2] != root_tag:
        raise ValueError(f"its root is not <{root_tag}>")
    return root
