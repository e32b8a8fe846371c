"""A value of a YAML or JSON file: text as typed, with its place."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pytest_retort.errors import BadInput, Place
from pytest_retort.userfiles.names import find, fold, nearest, quote, tidy, unknown

MAX_LABEL = 200
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Node:
    value: str | tuple[Node, ...] | Mapping[str, Node] | None
    place: Place  # of its key, where it has one
    name: str = "The file"  # its key, for messages
    anchored: bool = False

    def error(self, problem: str, cure: str = "") -> BadInput:
        return BadInput(problem, cure=cure, place=self.place)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.value, Mapping)

    @property
    def is_none(self) -> bool:
        """Whether it is null, or says `none`."""
        return self.value is None or (isinstance(self.value, str) and fold(self.value) == "none")

    def raw(self) -> str:
        """The text with its spaces, which may be empty."""
        if self.value is not None and not isinstance(self.value, str):
            raise self._wrong_shape("text", "If it is text, put it in quotes.")
        return self.value or ""

    def text(self) -> str:
        text = self.raw().strip()
        if not text:
            raise self.error(f"{self.name} is empty.", "Give it a value, or remove it.")
        return text

    def label(self) -> str:
        """A name or a level: one short line."""
        label = tidy(self.text())
        if not label or len(label) > MAX_LABEL or _CONTROL.search(label):
            raise self.error(
                f"{quote(label)} cannot be a name.",
                f"Keep it to one line of at most {MAX_LABEL} printable characters.",
            )
        return label

    def choice(self, known: Collection[str], what: str = "", cure: str = "") -> str:
        """One of `known`, typed in any letter case."""
        found = find(self.label(), known)
        if found is None:
            raise unknown(what or self.name, self.label(), known, place=self.place, cure=cure)
        return found

    def path(self) -> Path:
        """From the folder of its file."""
        with placed(self.place):
            return user_path(self.text(), self.place.file.parent)

    def items(self) -> list[Node]:
        """A list's items. A lone item needs no list."""
        if self.value is None:
            return []
        if not isinstance(self.value, tuple):
            return [self]
        return [Node(item.value, item.place, self.name) for item in self.value]

    def entries(self) -> Mapping[str, Node]:
        """A mapping whose keys are the user's own names."""
        if self.value is None:
            return {}
        if not isinstance(self.value, Mapping):
            raise self._wrong_shape(
                "a mapping", "Write `key: value` pairs, with a space after each colon."
            )
        return self.value

    def folded(self) -> dict[str, Node]:
        """A mapping whose keys may be typed in any letter case."""
        folded: dict[str, Node] = {}
        for key, node in self.entries().items():
            first = folded.setdefault(fold(key), node)
            if first is not node:
                raise duplicate_key(key, first, node)
        return folded

    def fields(self, keys: Collection[str]) -> dict[str, Node]:
        """A mapping with no key but `keys`, and those that only hold anchors."""
        fields = {}
        for key, node in self.folded().items():
            if key in keys:
                fields[key] = replace(node, name=key)
            elif not _is_aside(key, node, keys):
                raise unknown("key", node.name, keys, place=node.place)
        return fields

    def plain(self) -> Any:
        """Dicts, lists, text and None."""
        if isinstance(self.value, tuple):
            return [item.plain() for item in self.value]
        if isinstance(self.value, Mapping):
            return {key: node.plain() for key, node in self.value.items()}
        return self.value

    def _wrong_shape(self, wanted: str, cure: str) -> BadInput:
        if isinstance(self.value, str):
            found = quote(self.value)
        else:
            found = "a mapping" if self.is_mapping else "a list"
        return self.error(f"{self.name} must be {wanted}, not {found}.", cure)


@contextmanager
def placed(place: Place) -> Iterator[None]:
    """Gives this place to an error that has none."""
    try:
        yield
    except BadInput as error:
        if error.place:
            raise
        raise BadInput(error.problem, cure=error.cure, place=place) from None


def duplicate_key(key: str, first: Node, second: Node) -> BadInput:
    return second.error(
        f"Duplicate key {quote(key)}: it is also on line {first.place.line}.", "Keep one of them."
    )


def user_path(text: str, relative_to: Path) -> Path:
    """An absolute path. `~` is the home folder, and backslashes may part the folders."""
    try:
        path = relative_to / Path(text).expanduser()
        if not path.exists() and "\\" in text:
            return user_path(text.replace("\\", "/"), relative_to)
        return path.resolve()
    except (OSError, RuntimeError, ValueError):
        raise BadInput(f"{quote(text)} cannot be a path.", cure="Check its spelling.") from None


def _is_aside(key: str, node: Node, keys: Collection[str]) -> bool:
    """Whether a key is there for an editor or for an anchor, and is no misspelt setting."""
    if key == "$schema" or key.startswith(("x_", ".")):
        return True
    return _holds_anchors(node) and not nearest(key, keys, likeness=0.8)


def _holds_anchors(node: Node) -> bool:
    if node.anchored or isinstance(node.value, str) or not node.value:
        return node.anchored
    children = node.value.values() if isinstance(node.value, Mapping) else node.value
    return all(child.anchored for child in children)
