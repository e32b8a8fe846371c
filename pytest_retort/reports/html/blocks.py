"""A document as HTML, with all its text escaped."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping
from html import escape
from typing import Any

from pytest_retort.reports.document import (
    Block,
    Column,
    Document,
    Heading,
    Lines,
    Note,
    Plot,
    Sentence,
    Shown,
    Table,
)
from pytest_retort.reports.html.notes import note_html
from pytest_retort.reports.links import run_link, task_link
from pytest_retort.reports.render import printable

WORD = re.compile(r"\w[\w-]{5,}")
LONG_CELL = 24  # characters; a longer one may wrap
MOST_COLUMNS = 5  # on a phone; with more, each row is a card with its own labels


def text_html(text: str) -> str:
    return escape(printable(text))


def json_html(data: object) -> str:
    """For a script element, which the text of a tag or a comment could end."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def link_html(text: str, address: str) -> str:
    return f'<a href="{escape(address)}">{text_html(text)}</a>'


def anchor(heading: str) -> str:
    return "section-" + re.sub(r"\W+", "-", heading.lower())


def document_html(
    document: Document, run_ids: Collection[str] = (), tasks: Collection[str] = ()
) -> str:
    """Each mention of one of `run_ids`, and a column of `tasks`, leads to their pages."""
    return "".join(_Writer(run_ids, tasks).parts(document))


class _Writer:
    def __init__(self, run_ids: Collection[str], tasks: Collection[str]) -> None:
        self._run_ids, self._tasks = run_ids, tasks

    def parts(self, document: Document) -> Iterator[str]:
        folded_level = None
        for block in document:
            if isinstance(block, Heading) and folded_level and block.level <= folded_level:
                folded_level = None
                yield "</details>"
            if isinstance(block, Heading) and block.folded and not folded_level:
                folded_level = block.level
                yield f"<details class=fold><summary>{self._block(block)}</summary>"
            else:
                yield self._block(block) + "\n"
        if folded_level:
            yield "</details>"

    def _block(self, block: Block) -> str:
        match block:
            case Heading():
                return f"<h{block.level}>{text_html(block.text)}</h{block.level}>"
            case Sentence():
                role = f" class={block.role}" if block.role else ""
                return f"<p{role}>{self._linked(block.text, block.links)}</p>"
            case Lines():
                lines = "".join(f"<span>{text_html(line)}\n</span>" for line in block.lines)
                return f"<pre class=lines>{lines}</pre>" if lines else ""
            case Table():
                return self._table(block.for_people(), is_upright=bool(block.row_titles))
            case Plot():
                plot = json_html({"spec": block.spec, "factors": block.factors})
                caption = f"<figcaption>{text_html(block.caption)}</figcaption>"
                return f'<figure data-plot="{escape(plot)}">{caption}</figure>'
            case Note():
                return f"<div class=note>{note_html(block)}</div>"

    def _table(self, table: Table, *, is_upright: bool) -> str:
        columns = table.columns
        if not columns:
            return ""
        has_cards = len(columns) > MOST_COLUMNS and not is_upright and table.name != "board"
        rows = [
            ("<tr class=pick>" if row.get("is_pick") else "<tr>")
            + "".join(self._cell(column, row, is_labelled=has_cards) for column in columns)
            for row in table.rows
        ]
        if any(column.title for column in columns):
            head = (
                f"<th{' class=figure' * bool(c.show)}>{text_html(c.title)}" if c.title else "<td>"
                for c in columns
            )
            rows.insert(0, f"<thead><tr>{''.join(head)}<tbody>")
        kind = "upright" if is_upright else "cards" if has_cards else "plain"
        return f"<div class=scroll><table class={kind}>{''.join(rows)}</table></div>"

    def _cell(self, column: Column, row: Mapping[str, Any], *, is_labelled: bool) -> str:
        cell = row.get(column.key)
        shown = cell if isinstance(cell, Shown) else Shown(None, column.text(row))
        text, link = shown.text, shown.link
        if column.key == "task" and text in self._tasks:
            link = task_link(text)
        if link:
            html = link_html(text, link)
        elif column.show and text.endswith(")") and " (" in text:
            figure, _, interval = text[:-1].partition(" (")
            html = f"{text_html(figure)} <small>{text_html(interval)}</small>"
        else:
            html = self._linked(text, {})
        if shown.names:
            names = "".join(f"<li>{link_html(*pair)}" for pair in shown.names.items())
            state = " open" * (len(shown.names) == 1)
            html = f"<details{state}><summary>{html}</summary><ul>{names}</ul></details>"
        if shown.caveat:
            html += f" <small class=caveat>{text_html(shown.caveat)}</small>"
        kind = " class=figure" if column.show else " class=long" * (len(text) > LONG_CELL)
        label = f' data-label="{text_html(column.title or "")}"' if is_labelled else ""
        return f"<td{kind}{label}>{html}</td>"

    def _linked(self, text: str, links: Mapping[str, str]) -> str:
        if found := sorted((words for words in links if words in text), key=len, reverse=True):
            # A stack may be named `a`, so only whole words count.
            parts = re.split(rf"(?<![\w.-])({'|'.join(map(re.escape, found))})(?![\w-])", text)
            return "".join(
                link_html(_unbracketed(part), links[part]) if n % 2 else self._linked(part, {})
                for n, part in enumerate(parts)
            )
        return WORD.sub(self._run_link, text_html(text)) if self._run_ids else text_html(text)

    def _run_link(self, word: re.Match[str]) -> str:
        return link_html(word[0], run_link(word[0])) if word[0] in self._run_ids else word[0]


def _unbracketed(name: str) -> str:
    """As a link, a stack's name needs nothing else to hold it together."""
    return name[1:-1] if name.startswith("[") and name.endswith("]") else name
