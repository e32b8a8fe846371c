"""Puts the analysis, the table of runs and each run's page into one file."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterator
from pathlib import Path

from pytest_retort.reports.document import Document, Heading, Table
from pytest_retort.reports.html.blocks import anchor, document_html
from pytest_retort.reports.render import printable
from pytest_retort.reports.whole import Report

HERE = Path(__file__).parent


def report_html(report: Report) -> Iterator[str]:
    """In pieces, since the pages of many runs need not all be in memory."""
    run_ids = frozenset(run.id for run in report.selection.runs)
    pages = ((id, document_html(page, run_ids)) for id, page in report.pages())
    return _page(report.title, report.analysis(), run_ids, _data(report.runs_table()), pages)


def plain_html(title: str, document: Document) -> Iterator[str]:
    """For when there are no runs."""
    return _page(title, [Heading(title), *document], frozenset(), None, iter(()))


def _page(
    title: str,
    document: Document,
    run_ids: frozenset[str],
    table: dict[str, object] | None,
    pages: Iterator[tuple[str, str]],
) -> Iterator[str]:
    from jinja2 import Environment

    environment = Environment(autoescape=True, trim_blocks=True)
    template = environment.from_string((HERE / "report.html").read_text(encoding="utf-8"))
    script = (HERE / "report.js").read_text(encoding="utf-8")
    headings = [block for block in document if isinstance(block, Heading) and block.level == 2]
    return template.generate(
        title=printable(title),
        style=(HERE / "report.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        sections=[(anchor(heading.text), printable(heading.text)) for heading in headings],
        analysis=document_html(document, run_ids),
        table=table,
        pages=pages,
    )


def _data(table: Table) -> dict[str, object]:
    """A figure is a pair of its text and the value to sort by."""
    return {
        "columns": [
            {"key": column.key, "title": column.title, "figure": bool(column.show)}
            for column in table.columns
        ],
        "rows": [
            [
                [column.text(row), column.value(row)]
                if column.show
                else printable(column.text(row))
                for column in table.columns
            ]
            for row in table.rows
        ],
    }
