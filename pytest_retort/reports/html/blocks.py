"""A document's blocks as HTML. All text passes through `_text`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from html import escape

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
from pytest_retort.reports.html.markdown import note_html
from pytest_retort.reports.render import printable

WORD = re.compile(r"\w[\w-]{5,}")
LONG_CELL = 28  # characters; a longer one may wrap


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
