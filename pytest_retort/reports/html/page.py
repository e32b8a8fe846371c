"""The report as HTML: its analysis, its table of runs and each run's page, all text escaped."""

from __future__ import annotations

import base64
import hashlib
import mimetypes
import re
from collections.abc import Iterator
from functools import lru_cache
from html import escape
from pathlib import Path
from urllib.parse import unquote

from pytest_retort.reports.document import (
    Block,
    Document,
    Heading,
    Lines,
    Note,
    Plot,
    Sentence,
    Table,
)
from pytest_retort.reports.render import printable
from pytest_retort.reports.whole import Report

HERE = Path(__file__).parent
WORD = re.compile(r"\w[\w-]{5,}")
LONG_CELL = 28  # characters; a longer one may wrap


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


def anchor(heading: str) -> str:
    return "section-" + re.sub(
        r"\W", lambda match: f"-{ord(match[0]):x}", heading.replace("-", "_")
    )


def document_html(document: Document, run_ids: frozenset[str]) -> str:
    """Each mention of one of `run_ids` links to that run's page."""
    return "".join(_parts(document, run_ids))


def _parts(document: Document, run_ids: frozenset[str]) -> Iterator[str]:
    folded_level = None
    for block in document:
        if isinstance(block, Heading) and folded_level and block.level <= folded_level:
            folded_level = None
            yield "</details>"
        if isinstance(block, Heading) and block.folded and not folded_level:
            folded_level = block.level
            yield f"<details><summary>{_block(block, run_ids)}</summary>"
        else:
            yield _block(block, run_ids) + "\n"
    if folded_level:
        yield "</details>"


def _block(block: Block, run_ids: frozenset[str]) -> str:
    match block:
        case Heading():
            name = f' id="{anchor(block.text)}"' if block.level == 2 else ""
            return f"<h{block.level}{name}>{_text(block.text)}</h{block.level}>"
        case Sentence():
            return f"<p>{_linked(block.text, run_ids)}</p>"
        case Lines():
            lines = "".join(f"<span>{_text(line)}\n</span>" for line in block.lines)
            return f"<pre>{lines}</pre>" if lines else ""
        case Table():
            return _table(block.for_people(), run_ids, is_upright=bool(block.row_titles))
        case Plot():
            return f"<figure>{block.svg}<figcaption>{_text(block.caption)}</figcaption></figure>"
        case Note():
            return f"<aside>{note_html(block)}</aside>"


def _table(table: Table, run_ids: frozenset[str], *, is_upright: bool) -> str:
    if not table.columns:
        return ""

    columns = table.columns
    head = "".join(_cell("th", c.title or "", bool(c.show), run_ids) for c in columns)
    rows = [
        "<tr>" + "".join(_cell("td", c.text(row), bool(c.show), run_ids) for c in columns)
        for row in table.rows
    ]
    if any(column.title for column in table.columns):
        rows.insert(0, f"<thead><tr>{head}<tbody>")
    kind = " class=upright" if is_upright else ""
    return f"<div class=scroll><table{kind}>{''.join(rows)}</table></div>"


@lru_cache(maxsize=4096)  # the pages of many runs repeat most of their cells
def _cell(tag: str, text: str, is_figure: bool, run_ids: frozenset[str]) -> str:
    kind = " class=figure" if is_figure else " class=long" if len(text) > LONG_CELL else ""
    if is_figure and " (" in text:
        figure, bracket, interval = text.partition(" (")
        return f"<{tag}{kind}>{_text(figure)}<small>{bracket}{_text(interval)}</small>"
    return f"<{tag}{kind}>{_linked(text, run_ids)}"


def _text(text: str) -> str:
    return escape(printable(text))


def _linked(text: str, run_ids: frozenset[str]) -> str:
    def link(word: re.Match[str]) -> str:
        return f'<a href="#run-{word[0]}">{word[0]}</a>' if word[0] in run_ids else word[0]

    return WORD.sub(link, _text(text))


def note_html(note: Note) -> str:
    """Raw HTML stays text. A picture from outside the notes' folder becomes its description."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    tokens = parser.parse(note.markdown)
    for token in (child for parent in tokens for child in parent.children or ()):
        if token.type != "image":
            continue
        if embedded := _embedded(note.folder, str(token.attrs["src"])):
            token.attrs["src"] = embedded
        else:
            token.type, token.content = "text", f"[{token.content or 'picture'}]"
    return str(parser.renderer.render(tokens, parser.options, {}))


def _embedded(folder: Path, source: str) -> str | None:
    kind, _ = mimetypes.guess_type(source)
    try:
        path = (folder / unquote(source)).resolve()
        if not (kind and kind.startswith("image/") and path.is_relative_to(folder.resolve())):
            return None
        return f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
    except (OSError, ValueError):
        return None
