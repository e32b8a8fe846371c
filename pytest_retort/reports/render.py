"""A document as text, Markdown, JSON or CSV. Whatever users and agents wrote stays text."""

from __future__ import annotations

import csv
import io
import json
import math
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any
from urllib.parse import quote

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
from pytest_retort.userfiles.table import FORMULA_START

WIDTH = 100
# Control characters, which can drive a terminal, and those that reorder what follows them.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
# An underscore inside a word, and a dollar before a digit, start nothing.
MARKUP = re.compile(r"[\\`*\[\]<|~&]|(?<![^\W_])_|_(?![^\W_])|\$(?!\d)|^[-+=#>]|#$")
MARKDOWN_ROLES = {"answer": "**{}**", "warning": "> {}"}
LIST_NUMBER = re.compile(r"^(\d+)([.)])(?=\s|$)")


def printable(text: str) -> str:
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def as_text(document: Document) -> str:
    return _joined(map(_text_block, document))


def as_markdown(document: Document) -> str:
    return _joined(map(_markdown_block, document))


def as_json(document: Document) -> str:
    """One object: a list for each name of table or lines, and the sentences as `notes`."""
    data: dict[str, list[Any]] = {}
    for block in document:
        if isinstance(block, Table) and block.is_data:
            data.setdefault(block.name, []).extend(_records(block))
        elif isinstance(block, Lines):
            data.setdefault(block.name, []).extend(block.lines)
    data["notes"] = [block.text for block in document if isinstance(block, Sentence)]
    return json_text(data)


def as_csv(document: Document) -> str:
    tables = [block for block in document if isinstance(block, Table)]
    tables = [table for table in tables if table.name == tables[0].name]
    keys = list(dict.fromkeys(column.key for table in tables for column in table.columns))
    return csv_text(keys, (record for table in tables for record in _records(table)))


RENDERERS: dict[str, Callable[[Document], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "json": as_json,
    "csv": as_csv,
}


def json_text(data: Any) -> str:
    return json.dumps(_finite(data), indent=2, default=str) + "\n"


def csv_text(keys: Sequence[str], records: Iterable[Mapping[str, Any]]) -> str:
    if not keys:
        return ""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_csv_cell, keys))
    writer.writerows([_csv_cell(record.get(key)) for key in keys] for record in records)
    return text.getvalue()


def markdown_text(text: str) -> str:
    return LIST_NUMBER.sub(r"\1\\\2", MARKUP.sub(r"\\\g<0>", one_line(text)))


def _joined(parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"


def _records(table: Table) -> list[dict[str, Any]]:
    return [{column.key: column.value(row) for column in table.columns} for row in table.rows]


def _finite(data: Any) -> Any:
    if isinstance(data, float):
        return float(data) if math.isfinite(data) else None
    if isinstance(data, Mapping):
        return {key: _finite(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_finite(value) for value in data]
    return data


def _csv_cell(value: Any) -> Any:
    value = _finite(value)
    if isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False)
    if isinstance(value, bool):
        return int(value)
    if isinstance(value, str):
        return ("'" if FORMULA_START.match(value) else "") + printable(value)
    return value


def _text_block(block: Block) -> str:
    match block:
        case Heading():
            from wcwidth import wcswidth

            text = one_line(block.text)
            rule = {1: "=", 2: "-"}.get(block.level)
            return f"{text}\n{rule * min(wcswidth(text), WIDTH)}" if rule else f"{text}:"
        case Sentence():
            return _wrapped(block.text, WIDTH)
        case Lines():
            return textwrap.indent(printable("\n".join(block.lines)), "  ")
        case Table():
            return _text_table(block.for_people())
        case Note():
            return printable(block.markdown.strip())
        case Plot():
            return ""


def _text_table(table: Table) -> str:
    from tabulate import tabulate

    if not table.columns:
        return ""
    # The titles go in as a row, since tabulate pads a header wider than its cells.
    rows = [[column.title or "" for column in table.columns]]
    rows += ([column.text(row) for column in table.columns] for row in table.rows)
    text = tabulate(
        [[_wrapped(cell, table.wrap) for cell in row] for row in rows],
        tablefmt="plain",
        colalign=["right" if column.show else "left" for column in table.columns],
        disable_numparse=True,
    )
    return "\n".join(filter(None, text.split("\n")))


def _wrapped(text: str, width: int | None) -> str:
    line = one_line(text)
    if width is None or len(line) <= width:
        return line
    return textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False)


def _markdown_block(block: Block) -> str:
    match block:
        case Heading():
            return f"{'#' * block.level} {markdown_text(block.text)}"
        case Sentence():
            return MARKDOWN_ROLES.get(block.role, "{}").format(markdown_text(block.text))
        case Lines():
            text = printable("\n".join(block.lines))
            fence = "`" * (max(map(len, re.findall("`+", text + " ``"))) + 1)
            return f"{fence}text\n{text}\n{fence}" if text else ""
        case Table():
            return _markdown_table(block.for_people())
        case Note():
            return printable(block.markdown.strip())
        case Plot():
            caption = markdown_text(block.caption)
            return f"![{caption}]({quote(block.file)})\n\n{caption}" if block.file else ""


def _markdown_table(table: Table) -> str:
    columns = table.columns
    if not columns:
        return ""
    rows = [
        [markdown_text(column.title or "") for column in columns],
        ["--:" if column.show else "---" for column in columns],
        *([markdown_text(column.text(row)) for column in columns] for row in table.rows),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
