"""Reads a TOML file into nodes."""

from __future__ import annotations

import re
import tomllib
from pathlib import Path
from typing import Any

from pytest_retort.errors import BadInput, Place
from pytest_retort.userfiles.node import Node
from pytest_retort.userfiles.text import read_text

_TABLE = re.compile(r"\s*\[\[?([\w. \"'-]+)\]")
_KEY = re.compile(r"\s*([\w. \"'-]+?)\s*=")
_WHERE = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)")

Keys = tuple[str, ...]


def read_toml(path: Path) -> Node:
    text = read_text(path)
    try:
        values = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        where = _WHERE.search(str(error))
        raise BadInput(
            f"Broken TOML: {_WHERE.sub('', str(error))}.",
            cure="Check its quotes and brackets. Text needs quotes.",
            place=Place(path, int(where[1]) if where and where[1] else None),
        ) from None
    lines = _lines(text)

    def node(value: Any, keys: Keys, line: int) -> Node:
        line, name = lines.get(keys, line), keys[-1] if keys else "The file"
        if isinstance(value, dict):
            value = {key: node(inner, (*keys, key), line) for key, inner in value.items()}
        elif isinstance(value, list):
            value = tuple(node(item, keys, line) for item in value)
        else:
            value = str(value).lower() if isinstance(value, bool) else str(value)
            if "\0" in value:
                problem = f"{name} holds an escape that is no character."
                raise BadInput(problem, cure="Remove it.", place=Place(path, line))
        return Node(value, Place(path, line), name)

    return node(values, (), 1)


def _lines(text: str) -> dict[Keys, int]:
    """Where each key first stands, for messages. `tomllib` keeps no lines."""

    def parts(dotted: str) -> Keys:
        return tuple(part.strip(" \"'") for part in dotted.split("."))

    lines: dict[Keys, int] = {}
    table: Keys = ()
    for number, line in enumerate(text.split("\n"), start=1):
        if header := _TABLE.match(line[:200]):
            table = parts(header[1])
            lines.setdefault(table, number)
        elif key := _KEY.match(line[:200]):
            lines.setdefault((*table, *parts(key[1])), number)
    return lines
