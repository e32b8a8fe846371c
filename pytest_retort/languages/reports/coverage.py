"""Line coverage as LCOV, Cobertura, JaCoCo, gcov and LLVM give it: (file, line, whether it ran)."""

from __future__ import annotations

import re
from itertools import pairwise
from pathlib import Path

from pytest_retort.languages.reports.files import expecting, report_json, report_text, report_xml

Hits = list[tuple[Path, int, bool]]

GCOV_LINE = re.compile(r" *(-|#####|=====|\d+)\*?: *(\d+):(.*)")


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
