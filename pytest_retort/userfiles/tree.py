"""Builds nodes from a parser's events, within limits that keep a small file from growing huge."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from pytest_retort.errors import BadInput, Place
from pytest_retort.userfiles.names import quote, tidy
from pytest_retort.userfiles.node import Node, duplicate_key

MAX_DEPTH = 50
MAX_VALUES = 100_000  # with every alias written out
_CHARACTERS_A_VALUE = 100
_NO_TEXT = re.compile("[\0\ud800-\udfff]")  # no command line, path or database takes them


@dataclass
class _Open:
    """A list or a mapping whose end has not come yet."""

    is_mapping: bool
    place: Place
    anchor: str | None
    values_before: int
    children: list[Node] = field(default_factory=list)
    depth: int = 1


class Tree:
    def __init__(self, path: Path) -> None:
        self._open = [_Open(False, Place(path), None, 0)]
        self._anchors: dict[str, tuple[Node, int, int]] = {}  # with its values and its depth
        self._values = 0
        self._place = cache(partial(Place, path))  # by line: one may hold thousands of values

    def root(self) -> Node:
        documents = [node for node in self._open[0].children if node.value is not None]
        if len(documents) > 1:
            raise documents[1].error(
                "A second document starts here.", "Remove the `---` line, or split the file."
            )
        return documents[0] if documents else Node(None, self._place(1))

    def scalar(self, text: str | None, line: int, anchor: str | None = None) -> None:
        node = Node(text, self._place(line), anchored=anchor is not None)
        if text and _NO_TEXT.search(text):
            raise node.error(f"{quote(text)} holds an escape that is no character.", "Remove it.")
        values = 1 + len(text or "") // _CHARACTERS_A_VALUE
        self._count(values, node.place)
        self._add(node, anchor, values, 0)

    def alias(self, anchor: str, line: int) -> None:
        place = self._place(line)
        if anchor not in self._anchors:
            raise BadInput(
                f"The alias {quote('*' + anchor)} has no finished anchor above it.",
                cure="Define the anchor first, or put the text in quotes.",
                place=place,
            )
        node, values, depth = self._anchors[anchor]
        self._count(values, place)
        self._check_depth(depth, place)
        self._add(Node(node.value, place), None, values, depth)

    def open(self, line: int, anchor: str | None = None, *, is_mapping: bool) -> None:
        place = self._place(line)
        self._check_depth(1, place)
        self._open.append(_Open(is_mapping, place, anchor, self._values))
        self._count(1, place)

    def close(self) -> None:
        done = self._open.pop()
        value = _mapping(done.children) if done.is_mapping else tuple(done.children)
        node = Node(value, done.place, anchored=done.anchor is not None)
        self._add(node, done.anchor, self._values - done.values_before, done.depth)

    def _add(self, node: Node, anchor: str | None, values: int, depth: int) -> None:
        parent = self._open[-1]
        parent.children.append(node)
        parent.depth = max(parent.depth, depth + 1)
        if anchor is not None:
            self._anchors[anchor] = node, values, depth

    def _count(self, values: int, place: Place) -> None:
        self._values += values
        if self._values > MAX_VALUES:
            raise BadInput(
                f"With its aliases written out, this file passes the limit of {MAX_VALUES:,} "
                "values.",
                cure="Use fewer aliases, or split it.",
                place=place,
            )

    def _check_depth(self, more: int, place: Place) -> None:
        if len(self._open) - 1 + more > MAX_DEPTH:
            raise too_deep(place)


def too_deep(place: Place) -> BadInput:
    return BadInput(
        f"The nesting passes the limit of {MAX_DEPTH} levels.",
        cure="Look for a bracket that is not closed.",
        place=place,
    )


def _mapping(children: list[Node]) -> dict[str, Node]:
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
