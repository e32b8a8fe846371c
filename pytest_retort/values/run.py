"""What is kept of a launch: its record in the run folder, and its row in the view `runs`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pytest_retort.values.attempt import Attempt, Usage

HARBOR_SOURCE = "harbor"
CSV_SOURCE = "csv"  # of a run from a plain file of results, whose maker is unknown


@dataclass(frozen=True, kw_only=True)
class Imported:
    """What another tool recorded of a run, where our own values have no place for it."""

    source: str
    detailed: bool = False  # read from the experiment's own files, and not from a summary of many
    status: str
    reason: str | None = None
    requirement_coverage: float | None = None
    tokens: int | None = None  # a total, whose parts are unknown
    judge_model: str | None = None
    scores: Mapping[str, float] = field(default_factory=dict)  # under that tool's names


@dataclass(frozen=True, kw_only=True)
class Launch:
    """The run folder's `run.json`: written before the agent starts, and again as it goes."""

    id: str
    experiment: str
    session: str
    task: str
    replicate: int = 1
    launch: int = 1
    attempt: int = 1
    factors: Mapping[str, str] = field(default_factory=dict)
    language: str | None = None
    agent: str | None = None
    agent_kind: str | None = None  # a profile's name does not say which agent it is
    model: str | None = None
    effort: str | None = None
    prompt: str | None = None
    tooling: str | None = None
    task_source: str = ""
    task_description: str = ""
    tags: tuple[str, ...] = ()  # the task's
    started_at: str | None = None
    finished_at: str | None = None
    provision_seconds: float | None = None
    sandbox: str | None = None
    payer: str | None = None  # "key" or "login"; a login's cost is a list-price equivalent
    concurrency: int | None = None  # the most cells that ran at once beside it, itself included
    raced: bool = False
    bench: Mapping[str, str] = field(default_factory=dict)  # part of the setup: its digest
    versions: Mapping[str, str] = field(default_factory=dict)  # "agent", "toolchain"
    settings: Mapping[str, Any] = field(default_factory=dict)  # the profile's sampling and context
    limits: Mapping[str, float | None] = field(default_factory=dict)
    unenforced: tuple[str, ...] = ()  # limits that this agent cannot be held to
    usage_so_far: Usage | None = None  # while there is no result yet
    result: Attempt | None = None  # None while it runs; BROKEN when the harness failed first
    archived: bool = False
    tool_used: bool | None = None
    read_hidden: tuple[str, ...] = ()  # the task's checks or solutions that the transcript touches
    disturbances: Mapping[str, str] = field(default_factory=dict)  # of the machine, by phase
    network: str = "open"  # the mode that was in force for the agent
    unsealed: bool = False  # its task wished for less network than the sandbox could hold it to
    refused_hosts: Mapping[str, int] = field(default_factory=dict)  # "host:port": how often
    looked_up: tuple[str, ...] = ()  # the steps that fetch the task's own repository or package
    disk_was_full: bool = False  # while the agent worked, and not by its doing
    imported: Imported | None = None


@dataclass(frozen=True, kw_only=True)
class Run:
    """One launch of an agent, with its latest score. Each field but `folder` is a column."""

    id: str
    experiment: str
    session: str
    task: str
    tags: tuple[str, ...] = ()
    replicate: int = 1
    launch: int = 1
    attempt: int = 1
    factors: Mapping[str, str] = field(default_factory=dict)
    language: str | None = None
    agent: str | None = None
    model: str | None = None
    effort: str | None = None
    prompt: str | None = None
    tooling: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    status: str = "running"
    reason: str | None = None
    ending: str | None = None
    started_at: str | None = None
    finished_at: str | None = None
    duration_seconds: float | None = None
    input_tokens: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    output_tokens: int | None = None
    tokens: int | None = None
    turns: int | None = None
    cost_usd: float | None = None
    cost_source: str | None = None
    reported_cost_usd: float | None = None
    priced_cost_usd: float | None = None
    prices: Mapping[str, Any] = field(default_factory=dict)
    payer: str | None = None
    usage_partial: bool = False
    peak_context: int | None = None
    answered_model: str | None = None
    tests_passed: int | None = None
    tests_failed: int | None = None
    test_coverage: float | None = None
    requirement_coverage: float | None = None
    reward: float | None = None
    lines: int | None = None
    measures: Mapping[str, float | None] = field(default_factory=dict)
    first_answer_seconds: float | None = None
    median_answer_seconds: float | None = None
    judge_model: str | None = None
    judge_cost_usd: float | None = None  # of all its scores, since each was paid for
    bench: str | None = None
    launch_bench: Mapping[str, str] = field(default_factory=dict)
    scoring_bench: Mapping[str, str] = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=dict)
    sandbox: str | None = None
    concurrency: int | None = None
    raced: bool = False
    provision_seconds: float | None = None
    scoring_seconds: float | None = None
    archived: bool = False
    has_log: bool = False
    tool_used: bool | None = None
    read_hidden: bool = False
    network: str | None = None
    unsealed: bool = False
    refused_hosts: Mapping[str, int] = field(default_factory=dict)
    looked_up: bool = False
    gateway_tokens: int | None = None
    logged_tokens: int | None = None  # by the agent's own log, where the gateway counted too
    disturbances: Mapping[str, str] = field(default_factory=dict)
    flaky: bool = False
    imported_from: str | None = None  # "adrianco/retort": judged by a model, with another setup
    imported_scores: Mapping[str, float] = field(default_factory=dict)
    folder: Path | None = None


def now() -> str:
    """As every stored time is written."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")
