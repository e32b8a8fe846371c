"""One task, one stack and one replicate: all that a launch needs to know."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pytest_retort.values.attempt import Price
from pytest_retort.values.network import Network
from pytest_retort.values.task import Task

if TYPE_CHECKING:
    from pytest_retort.values.run import Run

DEFAULT_EFFORT = "default"  # a level of its own: nothing is sent, and the model chooses
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra")  # least first
RESOLVED_FACTORS = ("language", "agent", "model", "effort", "prompt", "tooling")


@dataclass(frozen=True, kw_only=True)
class Profile:
    """A level of the factor `agent`. A built-in level is a profile with its kind's name."""

    name: str
    kind: str
    folder: Path = Path()  # the matrix file's, for relative paths
    model: str | None = None
    base_url: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)  # as typed: ${NAME} is filled at launch
    pass_env: tuple[str, ...] = ()
    mounts: tuple[Path, ...] = ()
    auth: Literal["auto", "key", "login"] = "auto"
    price: Price | None = None
    max_parallel: int | None = None
    prepare: str | None = None
    # The keys in the kind's `Agent.options`. Scalars are text, as typed.
    options: Mapping[str, Any] = field(default_factory=dict)
    # Set once it is pointed at the model gateway: the real secrets, which are still to be masked.
    outside_secrets: Mapping[str, str] | None = field(default=None, repr=False)


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What stops one run. None is no limit."""

    timeout_minutes: float | None = 30
    stall_minutes: float | None = None
    max_turns: int | None = None
    cost_usd: float | None = None


@dataclass(frozen=True, kw_only=True)
class McpServer:
    name: str
    command: tuple[str, ...] = ()
    url: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class ContainerMcpServer(McpServer):
    """A container task's own. Its URL means what it means in the container."""

    transport: Literal["stdio", "sse", "http"]


@dataclass(frozen=True, kw_only=True)
class Tooling:
    """A user's own level of the factor `tooling`."""

    name: str
    folder: Path = Path()  # the matrix file's
    files: Mapping[str, Path] = field(default_factory=dict)  # workspace path: file or folder
    ref: str | None = None  # take `files` from this git ref of the repository that holds them
    remove: tuple[str, ...] = ()
    mcp_servers: tuple[McpServer, ...] = ()
    setup: str | None = None
    prompt: str = ""


@dataclass(frozen=True, kw_only=True)
class JudgeSettings:
    model: str
    profile: Profile  # of kind anthropic, openai, claude-code or codex
    timeout_minutes: float = 10


@dataclass(frozen=True, kw_only=True)
class SandboxSettings:
    name: str = "auto"
    image: str | None = None
    base_image: str | None = None
    memory_mb: int | None = None
    cpus: float | None = None
    processes: int | None = None


@dataclass(frozen=True, kw_only=True)
class Cell:
    task: Task
    profile: Profile
    experiment: str = ""
    replicate: int = 1
    factors: Mapping[str, str] = field(default_factory=dict)  # those that the file gives, as typed
    language: str | None = "python"  # None for a task that brings its own tools and scorer
    framework: str | None = None
    model: str | None = None  # resolved: an alias is spelt out
    effort: str | None = None
    prompt: str = "none"
    prompt_text: str = ""  # what that level adds to the task's prompt
    tooling: str = "none"
    own_tooling: Tooling | None = None
    limits: Limits = Limits()
    prices: Mapping[str, Price] = field(default_factory=dict)  # the matrix's, by model
    sandbox: SandboxSettings = SandboxSettings()
    network: Network | None = None  # the matrix's demand, which beats the task's wish
    judge: JudgeSettings | None = None
    launch: int = 1
    attempt: int = 1
    earlier: Run | None = None  # the launch before, on a retry or a second try

    @property
    def agent(self) -> str:
        return self.profile.name


def sandbox_of(task: Task, settings: SandboxSettings) -> SandboxSettings:
    """A container task brings its image, and the limits that the matrix does not set."""
    if task.container is None:
        return settings
    return replace(
        settings,
        name="docker" if settings.name == "auto" else settings.name,
        image=task.container.image.name,
        base_image=None,
        memory_mb=settings.memory_mb or task.container.memory_mb,
        cpus=settings.cpus or task.container.cpus,
    )
