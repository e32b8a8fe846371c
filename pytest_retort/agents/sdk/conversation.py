"""A conversation with a model, in the terms that all APIs share."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from pytest_retort.agents.costs.prices import Tokens
from pytest_retort.agents.driving.settings import Options
from pytest_retort.agents.logs.events import Event

End = Literal["done", "cut_off", "refusal", "context_full"]


@dataclass(frozen=True, kw_only=True)
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, Any]  # a JSON schema


@dataclass(kw_only=True)
class RequestedCall:
    id: str = ""
    name: str = ""
    text: str = ""  # the arguments, as the model wrote them

    @property
    def arguments(self) -> Event | None:
        """None unless they are a JSON object that can be sent back."""
        try:
            value = json.loads(self.text.strip() or "{}")
            json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
        except (ValueError, RecursionError):
            return None
        return value if isinstance(value, dict) else None

    @property
    def text_to_repeat(self) -> str:
        """Servers refuse a history that holds broken JSON."""
        return self.text if self.arguments else "{}"


@dataclass(frozen=True, kw_only=True)
class ToolResult:
    output: str
    failed: bool = False
    exit_code: int | None = None


@dataclass(kw_only=True)
class Reply:
    """Filled in as it streams, so that a reply that is broken off still tells what it used."""

    began: bool = False
    end: End | None = None
    model: str = ""
    text: str = ""
    calls: list[RequestedCall] = field(default_factory=list)
    tokens: Tokens | None = None
    parts: dict[Any, dict[str, Any]] = field(default_factory=dict)  # in the API's own form


class Conversation(ABC):
    """One subclass an API. It makes requests and reads replies, and sends nothing itself."""

    name: ClassVar[str]
    path: ClassVar[str]

    def __init__(self, options: Options, system: str, tools: Sequence[ToolSpec]) -> None:
        self.options, self.system, self.tools = options, system, tools
        self.history: list[dict[str, Any]] = []

    def headers(self) -> Mapping[str, str]:
        return {}

    def say(self, message: str) -> None:
        self.history.append({"role": "user", "content": message})

    @abstractmethod
    def request(self) -> dict[str, Any]:
        """The body of the next request. Keys whose value is None are not sent."""

    @abstractmethod
    def read(self, event: Event, reply: Reply) -> None:
        """Take in one streamed event, whose shape is not to be trusted."""

    @abstractmethod
    def add(self, reply: Reply, results: Sequence[ToolResult]) -> None:
        """Add a reply to the history, with one result for each of its calls."""
