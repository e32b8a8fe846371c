"""The names that a matrix may use. They come from the plugins, which lie above this package."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from pytest_retort.values.cell import Cell


class AgentKind(Protocol):
    """What the matrix reader asks of an agent."""

    options: frozenset[str]
    factors: frozenset[str]
    takes_model: bool

    def claims(self, model: str) -> bool: ...

    def resolve(self, cell: Cell) -> Cell: ...


@dataclass(frozen=True, kw_only=True)
class KnownNames:
    languages: frozenset[str] = frozenset()
    sandboxes: frozenset[str] = frozenset()
    tools: frozenset[str] = frozenset()
    agents: Mapping[str, AgentKind] = field(default_factory=dict)
