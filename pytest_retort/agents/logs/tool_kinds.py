"""What a CLI's tools are for, by their names."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pytest_retort.agents.logs.events import table, text
from pytest_retort.values.attempt import ToolCall


class ToolKinds:
    def __init__(self, **kinds: Mapping[str, str]) -> None:
        """For each kind of ToolCall: its tools' names, and the argument that is the target."""
        self._tools: dict[str, tuple[Any, str]] = {
            name: (kind, target) for kind, tools in kinds.items() for name, target in tools.items()
        }

    def call(self, call_id: object, name: object, arguments: object) -> ToolCall:
        """From values of a log, which may have any shape."""
        otherwise: Any = "mcp" if text(name).startswith("mcp_") else "other"
        kind, target = self._tools.get(text(name), (otherwise, ""))
        return ToolCall(
            id=text(call_id),
            name=text(name),
            kind=kind,
            target=text(table(arguments).get(target)),
            arguments=table(arguments),
        )
