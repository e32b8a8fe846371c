"""What a provider's API must offer the scripted server."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pytest_retort.agents.costs.prices import Tokens
from pytest_retort.agents.logs.events import Event, tables, text
from pytest_retort.testing.script import Fail


@dataclass(frozen=True, kw_only=True)
class Question:
    """A request, in the terms that all APIs share."""

    model: str
    effort: str | None = None
    stream: bool = False
    tools: tuple[str, ...] = ()  # `namespace.name` where the API has namespaces
    freeform_tools: tuple[str, ...] = ()  # those that take plain text, not JSON
    prompt: str = ""  # all that the user said
    call_ids: tuple[str, ...] = ()  # of the model's earlier tool calls
    tool_results: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ToolUse:
    name: str
    arguments: Mapping[str, Any] | str = field(default_factory=dict)
    id: str = ""
    freeform: bool = False  # the tool takes plain text, not JSON

    @property
    def arguments_text(self) -> str:
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass(frozen=True, kw_only=True)
class Answer:
    id: str
    model: str
    text: str = ""
    calls: tuple[ToolUse, ...] = ()
    usage: Tokens | None = None
    # As in a script's Reply.
    ends: str | None = None
    delay: float = 0
    stream_seconds: float = 0


class ProviderApi(ABC):
    name: str
    route: str  # a pattern for the paths that it serves
    refusals: Mapping[str, Fail]  # by the reason of a script's Refuse

    @abstractmethod
    def environment(self, url: str, key: str) -> Mapping[str, str]:
        """The variables that point this API's clients at the server."""

    @abstractmethod
    def question(self, path: str, body: Event) -> Question: ...

    def reportable(self, tokens: Tokens) -> Tokens:
        """A script's usage, in the counts that this API has."""
        return tokens

    @abstractmethod
    def whole(self, answer: Answer, body: Event) -> Event:
        """The body of an answer that is not streamed."""

    @abstractmethod
    def stream(self, answer: Answer, body: Event) -> Iterator[str]:
        """The server-sent events of a streamed answer."""

    @abstractmethod
    def error(self, failure: Fail) -> Event: ...

    def streamed_error(self, failure: Fail) -> str:
        return f"data: {json.dumps(self.error(failure))}\n\n"


def typed_event(kind: str, **data: Any) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n"


def content_text(content: object) -> str:
    """The text of a message's content, which is a string or a list of parts."""
    return text(content) or "\n".join(text(part.get("text")) for part in tables(content))
