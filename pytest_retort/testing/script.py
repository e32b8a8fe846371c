"""What a scripted model does: one step for each reply, the same for every agent."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from pytest_retort.agents.costs.prices import Tokens
from pytest_retort.values.task import Task


@dataclass(frozen=True, kw_only=True)
class Reply:
    """A step that the model answers. Without `usage`, each place in a script has its own."""

    usage: Tokens | None = None
    reports_usage: bool = True
    answered_by: str | None = None  # the model that the reply names, if not the one asked for
    delay: float = 0  # seconds before it starts
    stream_seconds: float = 0  # from its first event to its last
    ends: Literal["cut_off", "refusal"] | None = None  # if not of its own accord


@dataclass(frozen=True)
class Say(Reply):
    """Text with no tool call, which ends the conversation."""

    text: str = "Done."


@dataclass(frozen=True)
class Shell(Reply):
    command: str


@dataclass(frozen=True)
class Write(Reply):
    """Create files, with the agent's own tool for that where it has one."""

    files: Mapping[str, str]


@dataclass(frozen=True)
class Call(Reply):
    """Call a tool by the agent's own name for it. Text for `arguments` is sent as it is."""

    name: str
    arguments: Mapping[str, Any] | str = field(default_factory=dict)


@dataclass(frozen=True)
class Subagent(Reply):
    """Delegate to a subagent, which follows a script of its own, and wait for it."""

    script: Sequence[ScriptStep]


@dataclass(frozen=True)
class PlaySolution(Reply):
    """Write a known solution of the task and language that the prompt names."""

    name: str = "reference"
    tasks: Sequence[Task] = ()  # beside the bundled ones


@dataclass(frozen=True)
class Fail:
    """An HTTP error: for ever, or `times` times before the script goes on.

    With the status 200, the error comes inside the stream.
    """

    status: int
    message: str = "scripted failure"
    _: KW_ONLY
    times: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    error: Mapping[str, Any] = field(default_factory=dict)  # further keys of the error object


@dataclass(frozen=True)
class Refuse:
    """Refuse every request, with the error that each provider gives for this reason."""

    reason: Literal["no_credit", "spend_cap", "daily_quota", "model_denied", "policy"]


@dataclass(frozen=True)
class Drop:
    """End a stream halfway: `times` times, or with None for ever."""

    times: int | None = 1
    reset: bool = False  # cut the connection, where a proxy would end the response properly


@dataclass(frozen=True)
class Hang:
    """Never answer."""


ScriptStep = Reply | Fail | Refuse | Drop | Hang


def usage_at(place: int) -> Tokens:
    """Counts that differ in each kind and each reply, so that no wrong sum comes out right."""
    return Tokens(
        input=1000 + 10 * place,
        cached=3000 * place,
        cache_write=200 + 100 * place,
        output=50 + 7 * place,
    )
