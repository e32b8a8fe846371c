"""What an agent did with one launch: how it ended, what it used, and its steps."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal


class Ending(StrEnum):
    FINISHED = "finished"  # by itself, whatever its exit code
    # The stack's own doing.
    TIME_LIMIT = "time_limit"
    STALL_LIMIT = "stall_limit"
    TURN_LIMIT = "turn_limit"
    COST_LIMIT = "cost_limit"
    CONTEXT_FULL = "context_full"
    DISK_LIMIT = "disk_limit"
    # The provider's or the harness's.
    RATE_LIMIT = "rate_limit"
    OUTAGE = "outage"
    QUOTA = "quota"
    LOGIN = "login"
    UNKNOWN_MODEL = "unknown_model"
    BROKEN = "broken"
    # From outside.
    INTERRUPTED = "interrupted"
    CAPPED = "capped"


@dataclass(frozen=True, kw_only=True)
class Stop:
    """A request to end a running agent."""

    ending: Ending
    detail: str


@dataclass(frozen=True, kw_only=True)
class Price:
    """US dollars for a million tokens. A cache price that is None is the input price."""

    input: float = 0
    output: float = 0
    cached: float | None = None
    cache_write: float | None = None
    free: bool = False


@dataclass(frozen=True, kw_only=True)
class Usage:
    """Four token counts that do not overlap, and their cost. Unknown is None, never 0."""

    input_tokens: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    output_tokens: int | None = None
    turns: int | None = None
    cost_usd: float | None = None
    cost_source: Literal["reported", "priced", "free"] | None = None
    reported_cost_usd: float | None = None
    priced_cost_usd: float | None = None
    prices: Mapping[str, Price] = field(default_factory=dict)  # by the model that answered
    models: tuple[str, ...] = ()  # those that really answered, the main one first
    main_models: tuple[str, ...] = ()  # those of them that answered in the main conversation
    peak_context: int | None = None
    partial: bool = False  # the counts are a lower bound

    @property
    def tokens(self) -> int | None:
        parts = (self.input_tokens, self.cached_tokens, self.cache_write_tokens, self.output_tokens)
        known = [part for part in parts if part is not None]
        return sum(known) if known else None

    @property
    def cost_gap(self) -> float | None:
        """How far the reported cost is from the priced one, as a fraction of the priced one."""
        if self.reported_cost_usd is None or not self.priced_cost_usd:
            return None
        return abs(self.reported_cost_usd - self.priced_cost_usd) / self.priced_cost_usd


@dataclass(frozen=True, kw_only=True)
class ToolCall:
    id: str
    name: str  # as the agent calls it
    kind: Literal["read", "search", "write", "edit", "shell", "subagent", "mcp", "other"] = "other"
    target: str = ""  # the path or the command line
    arguments: Mapping[str, Any] = field(default_factory=dict)
    output: str = ""
    failed: bool = False
    denied: bool = False
    exit_code: int | None = None


@dataclass(frozen=True, kw_only=True)
class Step:
    """One message of a transcript, with the results of its tool calls folded in."""

    source: Literal["system", "user", "agent"] = "agent"
    message: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    model: str | None = None
    usage: Usage | None = None
    timestamp: str | None = None
    subagent: str | None = None  # which subagent took this step, if one did


@dataclass(frozen=True, kw_only=True)
class Attempt:
    ending: Ending = Ending.FINISHED
    detail: str = ""  # for any other ending, a sentence that says what happened
    duration_seconds: float | None = None
    exit_code: int | None = None
    usage: Usage = Usage()
    # Behind the model gateway, the two counts from which `usage` was chosen.
    gateway_usage: Usage | None = None
    logged_usage: Usage | None = None
    last_message: str = ""
    retry_at: float | None = None  # Unix time at which the provider said to come back
    model_only: bool = False  # the provider refused this model, and may still serve others
    keyboard_interrupt: bool = False  # one was caught: raise it again once the run is recorded
    steps: tuple[Step, ...] = ()  # kept in trajectory.json, not in the run's record
