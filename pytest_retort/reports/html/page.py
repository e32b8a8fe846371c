"""The report as one HTML page: the answer as text, and data from which scripts draw the rest."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_retort.reports.document import Document, Heading, Plot, Table
from pytest_retort.reports.html.blocks import anchor, document_html, json_html, link_html
from pytest_retort.reports.html.data import page_data
from pytest_retort.reports.html.details import Details
from pytest_retort.reports.html.limits import Limits
from pytest_retort.reports.html.vega import vega_script
from pytest_retort.reports.links import task_link
from pytest_retort.reports.render import printable
from pytest_retort.reports.whole import Report

HERE = Path(__file__).parent
SCRIPTS = ("dom", "data", "route", "plots", "runs", "grid", "run", "task", "live", "main")
STYLES = ("base", "tables", "overview", "run")


def report_html(report: Report, *, live: str | None = None) -> Iterator[str]:
    """In pieces, since many runs need not all be in memory. With `live`, a server has the runs'
    details, and `live` is the state of the store that this page shows."""
    run_ids = frozenset(run.id for run in report.selection.runs)

    def html(document: Document) -> str:
        return document_html(document, run_ids, report.tasks)

    plot, board, friction = report.plot(), report.brief_board(), report.friction()
    pages = {} if report.is_suite else {name: report.task(name) for name in report.tasks}
    has_plots = any(isinstance(block, Plot) for page in (plot, *pages.values()) for block in page)
    records = "".join(
        f"<h3>{link_html(name, task_link(name))}</h3>{html(story)}"
        for name in pages
        if (story := report.story(name))
    )
    sections = {
        "Factors": html(report.across_tasks()[1:]) if report.is_suite else "",
        "Records": records,
        "Harness friction": html(friction) if any(isinstance(b, Table) for b in friction) else "",
    }
    details = iter(()) if live is not None else Details(report, Limits()).of_all()
    return _page(
        report.title,
        script=_joined("scripts", SCRIPTS, "js"),
        vega=vega_script() if has_plots else "",
        live=live,
        opening=html(report.opening()),
        board=html([board]) if board.rows else "",
        plot=html(plot),
        caveats=html(report.caveats()),
        whole_board=html(report.board([])),
        picks="" if report.is_suite else html(report.picks()),
        overview="" if report.is_suite else html([report.overview().without_unknown()]),
        sections=[(anchor(title), title, body) for title, body in sections.items() if body],
        task_pages=[(name, html(_raised(page))) for name, page in pages.items()],
        data=json_html(page_data(report)),
        details=((id, json_html(parts)) for id, parts in details),
    )


def plain_html(title: str, document: Document, *, live: str | None = None) -> Iterator[str]:
    """A document alone, or what is said when there are no runs."""
    script = "" if live is None else _joined("scripts", ("dom", "live"), "js")
    opening = document_html([Heading(title), *document])
    return _page(title, script=script, vega="", live=live, opening=opening)


def _page(title: str, **parts: Any) -> Iterator[str]:
    from jinja2 import Environment

    environment = Environment(autoescape=True, trim_blocks=True)
    template = environment.from_string((HERE / "report.html").read_text(encoding="utf-8"))
    scripts = [parts[name].encode() for name in ("script", "vega") if parts[name]]
    hashes = [base64.b64encode(hashlib.sha256(script).digest()).decode() for script in scripts]
    style = _joined("styles", STYLES, "css")
    return template.generate(title=printable(title), style=style, hashes=hashes, **parts)


def _joined(folder: str, names: tuple[str, ...], ending: str) -> str:
    files = (HERE / folder / f"{name}.{ending}" for name in names)
    return "\n".join(file.read_text(encoding="utf-8") for file in files)


def _raised(document: Document) -> Document:
    """For a page of its own."""
    return [replace(b, level=b.level - 1) if isinstance(b, Heading) else b for b in document]
