"""Reads a YAML or JSON file into nodes. No scalar is converted: `5.10` and `off` stay as typed."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from pytest_retort.errors import BadInput, Place
from pytest_retort.userfiles.node import Node
from pytest_retort.userfiles.text import read_text
from pytest_retort.userfiles.tree import Tree, too_deep

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
_JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}\n]|[^\s,:"\[\]{}]+')
_INDENT = re.compile(r"^[ \t\u00a0]+", re.MULTILINE)
_TOP_LEVEL = re.compile(r"^(?=[^\s#])", re.MULTILINE)
_NO_BREAK_AFTER_KEY = re.compile(r"^([ \t\u00a0]*(?:- )?[\w.-]+:)\u00a0", re.MULTILINE)


def read_document(path: Path) -> Node:
    text = read_text(path)
    if text.startswith("```"):
        raise BadInput(
            "This file starts with a Markdown fence.",
            cure="Remove the ``` lines.",
            place=Place(path, 1),
        )
    return _read_json(path, text) if path.suffix.lower() == ".json" else _read_yaml(path, text)


def _read_json(path: Path, text: str) -> Node:
    try:
        json.loads(text, parse_int=str, strict=False)
    except json.JSONDecodeError as error:
        raise BadInput(
            f"Broken JSON: {error.msg} (column {error.colno}).",
            cure="JSON needs double quotes, and has no comments and no comma before ] or }.",
            place=Place(path, error.lineno),
        ) from None
    except RecursionError:
        raise too_deep(Place(path)) from None
    # The text is valid, so its tokens can be taken in order. `json` itself gives no lines.
    tree, line = Tree(path), 1
    for match in _JSON_TOKEN.finditer(text):
        token = match[0]
        if token in ("[", "{"):
            tree.open(line, is_mapping=token == "{")
        elif token in ("]", "}"):
            tree.close()
        elif token.startswith('"'):
            tree.scalar(json.loads(token, strict=False), line)
        elif token != "\n":
            tree.scalar(None if token == "null" else token, line)
        line += token.count("\n")
    return tree.root()


def _read_yaml(path: Path, text: str) -> Node:
    text = _with_plain_spaces(text)
    tree = Tree(path)
    try:
        for event in _join_decimal_commas(yaml.parse(text, Loader=_LOADER)):
            _feed(tree, event, path)
    except yaml.YAMLError as error:
        raise _broken_yaml(error, path, text) from None
    return tree.root()


def _with_plain_spaces(text: str) -> str:
    """Mend tabs and the no-break spaces of a web page, under each top-level key apart."""
    if "\t" not in text and "\u00a0" not in text:
        return text
    text = _NO_BREAK_AFTER_KEY.sub(r"\1 ", text)
    return "".join(_with_plain_indents(block) for block in _TOP_LEVEL.split(text))


def _with_plain_indents(block: str) -> str:
    # Beside lines that start with spaces, a tab has no known width, or is part of a text.
    if re.search(r"^ +[^\s#]", block, re.MULTILINE):
        return block
    return _INDENT.sub(lambda indent: indent[0].replace("\t", "  ").replace("\u00a0", " "), block)


def _join_decimal_commas(events: Iterable[Any]) -> Iterator[Any]:
    """YAML reads `{cost_usd: 2,5}` as a 2, and then a key 5 with no value."""
    held: list[Any] = []
    for event in events:
        held.append(event)
        if len(held) < 3:
            continue
        if _is_split_number(*held):
            held[0].value += "," + held[1].value
            held[0].end_mark = held[1].end_mark
            del held[1:]
        else:
            yield held.pop(0)
    yield from held


def _is_split_number(whole: Any, part: Any, after: Any) -> bool:
    return (
        getattr(after, "value", None) == ""
        and not after.style
        and getattr(part, "value", "").isdigit()
        and getattr(whole, "value", "")[-1:].isdigit()
        and part.start_mark.index == whole.end_mark.index + 1
    )


def _feed(tree: Tree, event: Any, path: Path) -> None:
    line = event.start_mark.line + 1
    tag = getattr(event, "tag", None)
    if tag and not re.fullmatch(r"tag:yaml.org,2002:(str|int|float|bool|null|seq|map)", tag):
        raise BadInput(
            f"The YAML tag {tag} is not supported.",
            cure="Put text that starts with ! in quotes.",
            place=Place(path, line),
        )
    if isinstance(event, yaml.ScalarEvent):
        is_null = not event.style and not tag and event.value in _NULLS
        tree.scalar(None if is_null else event.value, line, event.anchor)
    elif isinstance(event, yaml.AliasEvent):
        tree.alias(str(event.anchor), line)
    elif isinstance(event, yaml.CollectionStartEvent):
        tree.open(line, event.anchor, is_mapping=isinstance(event, yaml.MappingStartEvent))
    elif isinstance(event, yaml.CollectionEndEvent):
        tree.close()


def _broken_yaml(error: yaml.YAMLError, path: Path, text: str) -> BadInput:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        control = re.search("[\x00-\x08\x0b-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]", text)
        return BadInput(
            "Broken YAML: it holds a control character.",
            cure="Remove it.",
            place=Place(path, text.count("\n", 0, control.start()) + 1 if control else None),
        )
    lines = text.rstrip("\n").split("\n")
    line = min(error.problem_mark.line + 1, len(lines))
    if "nesting depth" in str(error.problem):  # libyaml looks ahead, and has a limit of its own
        return too_deep(Place(path, line))
    problem = f"Broken YAML: {error.problem}"
    if error.context and error.context_mark and error.context_mark.line + 1 != line:
        problem += f", {error.context} that starts on line {error.context_mark.line + 1}"
    if re.match(r" *\t", lines[line - 1]):
        cure = "This file is indented with both tabs and spaces: use spaces alone."
    else:
        cure = "Check the indentation, brackets and quotes. Text that holds ': ' needs quotes."
    return BadInput(f"{problem}.", cure=cure, place=Place(path, line))
