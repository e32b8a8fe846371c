"""Gathers a transcript's steps while the agent runs, in bounded memory."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from pytest_retort.agents.logs.events import table, text
from pytest_retort.values.attempt import Step, ToolCall, Usage

LONGEST_TEXT = 8_000  # characters; the raw log has the rest
TEXT_ALLOWANCE = 8_000_000  # once this much is held, further texts are cut to SHORT_TEXT
SHORT_TEXT = 200
MOST_ENTRIES = 20_000  # messages and tool calls
MOST_ITEMS = 100
DEEPEST = 6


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


class StepRecorder:
    def __init__(self) -> None:
        self._steps: dict[str, Step] = {}
        self._calls: dict[str, tuple[str, ToolCall]] = {}
        self._held = 0

    def __contains__(self, step_id: str) -> bool:
        return step_id in self._steps

    def say(self, step_id: str, message: str = "", **details: Any) -> None:
        """Start a step, with any further fields of Step, or add text to it."""
        if step_id not in self._steps and self._has_room():
            self._steps[step_id] = Step(**details)
        if message and (step := self._steps.get(step_id)):
            joined = _clip(f"{step.message}\n{self._keep(message)}".strip(), LONGEST_TEXT)
            self._steps[step_id] = replace(step, message=joined)

    def call(self, step_id: str, call: ToolCall) -> None:
        self.say(step_id)
        if step_id in self._steps and self._has_room():
            kept = replace(
                call, target=self._keep(call.target), arguments=self._keep_all(call.arguments)
            )
            self._calls[call.id] = (step_id, kept)

    def answer(self, call_id: str, output: str = "", **outcome: Any) -> None:
        """Fold a tool's result (`failed`, `denied`, `exit_code`) into its call."""
        if call_id in self._calls:
            step_id, call = self._calls[call_id]
            output = self._keep(output) or call.output
            self._calls[call_id] = (step_id, replace(call, output=output, **outcome))

    def calls(self) -> list[ToolCall]:
        return [call for _, call in self._calls.values()]

    def finished(self, usage_of: Callable[[str], Usage | None]) -> tuple[Step, ...]:
        calls: dict[str, list[ToolCall]] = {}
        for step_id, call in self._calls.values():
            calls.setdefault(step_id, []).append(call)
        return tuple(
            replace(step, tool_calls=tuple(calls.get(step_id, ())), usage=usage_of(step_id))
            for step_id, step in self._steps.items()
        )

    def _has_room(self) -> bool:
        return len(self._steps) + len(self._calls) < MOST_ENTRIES

    def _keep(self, value: str) -> str:
        kept = text(_clip(value, LONGEST_TEXT if self._held < TEXT_ALLOWANCE else SHORT_TEXT))
        self._held += len(kept)
        return kept

    def _keep_all(self, value: Any, depth: int = 0) -> Any:
        if isinstance(value, str):
            return self._keep(value)
        if isinstance(value, dict | list) and depth > DEEPEST:
            return "…"
        if isinstance(value, dict):
            items = list(value.items())[:MOST_ITEMS]
            return {self._keep(key): self._keep_all(item, depth + 1) for key, item in items}
        if isinstance(value, list):
            return [self._keep_all(item, depth + 1) for item in value[:MOST_ITEMS]]
        return None if isinstance(value, float) and not math.isfinite(value) else value


def _clip(value: str, longest: int) -> str:
    if len(value) <= longest:
        return value
    half = (longest - 3) // 2
    return f"{value[:half]}\n…\n{value[-half:]}"
