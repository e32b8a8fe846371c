"""Reads a YAML or JSON file into nodes. No scalar is converted: `5.10` and `off` stay as typed."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import yaml

from pytest_retort.errors import BadInput, Place
from pytest_retort.userfiles.names import quote, tidy
from pytest_retort.userfiles.node import Node, duplicate_key
from pytest_retort.userfiles.text import read_text

MAX_DEPTH = 50
MAX_VALUES = 100_000  # with every alias written out
_CHARACTERS_A_VALUE = 100
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
_PLAIN_TAG = re.compile(r"tag:yaml.org,2002:(str|int|float|bool|null|seq|map)")
_NO_TEXT = re.compile("[\0\ud800-\udfff]")  # no command line, path or database takes them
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
    if path.suffix.lower() == ".json":
        return _read_json(path, text)
    return _Builder(path, _with_plain_spaces(text), _yaml_scalar).document()


def read_yaml(source: Path, text: str) -> Node:
    """Of text that is in no file, such as an option's. Messages name `source`."""
    return _Builder(source, text, _yaml_scalar).document()


def _read_json(path: Path, text: str) -> Node:
    """`json` checks the file and reads each scalar. It gives no lines, so YAML's parser does."""
    read = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False).decode
    try:
        read(text)
    except json.JSONDecodeError as error:
        raise BadInput(
            f"Broken JSON: {error.msg} (column {error.colno}).",
            cure="JSON needs double quotes, and has no comments and no comma before ] or }.",
            place=Place(path, error.lineno),
        ) from None
    except RecursionError:
        raise _too_deep(Place(path)) from None

    def scalar(event: Any) -> str | None:
        typed = text[event.start_mark.index : event.end_mark.index]
        return read(typed) if event.style else _yaml_scalar(event)

    # The two formats differ in their escapes and odd characters, so YAML sees blanks there.
    blanked = re.sub(r"\\.|[^\n -~]", lambda match: " " * len(match[0]), text)
    return _Builder(path, blanked, scalar).document()


def _yaml_scalar(event: Any) -> str | None:
    is_null = not event.style and not event.tag and event.value in _NULLS
    return None if is_null else event.value


class _Builder:
    """Works from the parser's events, so that it stops at a limit before the rest is parsed."""

    def __init__(self, path: Path, text: str, scalar: Callable[[Any], str | None]) -> None:
        self._path, self._text, self._scalar = path, text, scalar
        events = yaml.parse(text, Loader=_LOADER)
        kinds = (yaml.NodeEvent, yaml.CollectionEndEvent)
        self._events = _join_decimal_commas(event for event in events if isinstance(event, kinds))
        self._anchors: dict[str, tuple[Node, int]] = {}  # with the values that each counts for
        self._place = cache(partial(Place, path))  # by line: one may hold thousands of values
        self._values = 0

    def document(self) -> Node:
        try:
            documents = [node for node in self._nodes(0) if node.value is not None]
        except yaml.YAMLError as error:
            raise _broken_yaml(error, self._path, self._text) from None
        if len(documents) > 1:
            raise documents[1].error(
                "A second document starts here.", "Remove the `---` line, or split the file."
            )
        return documents[0] if documents else Node(None, Place(self._path, 1))

    def _nodes(self, depth: int) -> Iterator[Node]:
        """Up to the end of the list or mapping that is open."""
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            place, values_before = self._place(event.start_mark.line + 1), self._values
            if isinstance(event, yaml.AliasEvent):
                yield self._alias(str(event.anchor), place, depth)
                continue
            node = Node(self._value(event, place, depth), place, anchored=bool(event.anchor))
            if event.anchor:
                self._anchors[event.anchor] = node, self._values - values_before
            yield node

    def _value(self, event: Any, place: Place, depth: int) -> Any:
        if event.tag and not _PLAIN_TAG.fullmatch(event.tag):
            raise BadInput(
                f"The YAML tag {event.tag} is not supported.",
                cure="Put text that starts with ! in quotes.",
                place=place,
            )
        if isinstance(event, yaml.CollectionStartEvent):
            self._count(1, depth + 1, place)
            children = tuple(self._nodes(depth + 1))
            return _mapping(children) if isinstance(event, yaml.MappingStartEvent) else children
        text = self._scalar(event)
        if text and _NO_TEXT.search(text):
            problem = f"{quote(text)} holds an escape that is no character."
            raise BadInput(problem, cure="Remove it.", place=place)
        self._count(1 + len(text or "") // _CHARACTERS_A_VALUE, depth, place)
        return text

    def _alias(self, anchor: str, place: Place, depth: int) -> Node:
        if anchor not in self._anchors:
            raise BadInput(
                f"The alias {quote('*' + anchor)} has no finished anchor above it.",
                cure="Define the anchor first, or put the text in quotes.",
                place=place,
            )
        node, values = self._anchors[anchor]
        self._count(values, depth + _levels(node), place)
        return Node(node.value, place)

    def _count(self, values: int, depth: int, place: Place) -> None:
        self._values += values
        if depth > MAX_DEPTH:
            raise _too_deep(place)
        if self._values > MAX_VALUES:
            raise BadInput(
                f"With its aliases written out, this file passes the limit of {MAX_VALUES:,} "
                "values.",
                cure="Use fewer aliases, or split it.",
                place=place,
            )


def _levels(node: Node) -> int:
    if node.value is None or isinstance(node.value, str):
        return 0
    children = node.value if isinstance(node.value, tuple) else node.value.values()
    return 1 + max(map(_levels, children), default=0)


def _too_deep(place: Place) -> BadInput:
    return BadInput(
        f"The nesting passes the limit of {MAX_DEPTH} levels.",
        cure="Look for a bracket that is not closed.",
        place=place,
    )


def _mapping(children: tuple[Node, ...]) -> dict[str, Node]:
    own: dict[str, Node] = {}
    merged: dict[str, Node] = {}
    for key_node, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key_node.value, str):
            raise key_node.error("A key must be text.", "Put the key or the whole value in quotes.")
        key = tidy(key_node.value)
        node = Node(value.value, key_node.place, key, value.anchored)
        if key == "<<":
            for source in replace(node, name="A merge (<<)").items():
                for name, inherited in source.entries().items():
                    merged.setdefault(name, inherited)
        elif key in own:
            raise duplicate_key(key, own[key], node)
        else:
            own[key] = node
    return merged | own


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
        return _too_deep(Place(path, line))
    problem = f"Broken YAML: {error.problem}"
    if error.context and error.context_mark and error.context_mark.line + 1 != line:
        problem += f", {error.context} that starts on line {error.context_mark.line + 1}"
    if re.match(r" *\t", lines[line - 1]):
        cure = "This file is indented with both tabs and spaces: use spaces alone."
    else:
        cure = "Check the indentation, brackets and quotes. Text that holds ': ' needs quotes."
    return BadInput(f"{problem}.", cure=cure, place=Place(path, line))
