"""A mapping of a workspace.yaml that remembers which keys were used, to name the rest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from pytest_retort.userfiles.node import Node


class Section:
    def __init__(self, node: Node) -> None:
        self.place = node.place
        self._node = node
        self._fields = node.folded()
        self._taken: set[str] = set()
        self._children: list[tuple[str, Section]] = []

    def take(self, key: str) -> Node | None:
        self._taken.add(key)
        node = self._fields.get(key)
        return None if node is None or node.value is None else node

    def take_all(self) -> dict[str, Node]:
        self._taken.update(self._fields)
        return self._fields

    def take_named(self) -> dict[str, Node]:
        """All of it, by the user's own names as typed."""
        return {node.name: node for node in self.take_all().values()}

    def section(self, key: str) -> Section:
        return self.child(self.take(key) or Node(None, self.place, key), key)

    def child(self, node: Node, name: str) -> Section:
        child = Section(node)
        self._children.append((name, child))
        return child

    def untaken(self) -> str:
        return ", ".join(self._untaken(""))

    def text(self, text: str) -> Node:
        """A default, placed where it could have been typed."""
        return Node(text, self.place)

    def mapping(self, /, **entries: Node | None) -> Node:
        given = {key: replace(node, name=key) for key, node in entries.items() if node}
        return replace(self._node, value=given)

    def _untaken(self, prefix: str) -> Iterator[str]:
        yield from (prefix + key for key in self._fields if key not in self._taken)
        for name, child in self._children:
            yield from child._untaken(f"{prefix}{name}.")
