"""A task that is done and verified in a container of its own image."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pytest_retort.values.network import Network


@dataclass(frozen=True, kw_only=True)
class ImageSource:
    """An image to pull by `name`, or else to build from the Dockerfile in `folder`."""

    name: str | None = None
    folder: Path | None = None
    build_timeout_seconds: float = 600


@dataclass(frozen=True, kw_only=True)
class Script:
    """A folder that goes into the container, and the file in it that is run."""

    folder: Path
    file: str
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class HealthCheck:
    """A shell line that must succeed before the agent starts. The times are in seconds."""

    command: str
    interval: float = 5
    timeout: float = 30
    start_period: float = 0  # failures within it do not count
    retries: int = 3


@dataclass(frozen=True, kw_only=True)
class ContainerServer:
    """An MCP server that the container holds."""

    name: str
    transport: Literal["stdio", "sse", "http"]
    command: tuple[str, ...] = ()
    url: str | None = None


@dataclass(frozen=True, kw_only=True)
class ContainerTask:
    """A variable's value may be `${NAME}` or `${NAME:-default}`, which is filled at launch."""

    image: ImageSource
    workdir: str | None = None  # None: the image's, as for both users
    user: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    memory_mb: int | None = None
    cpus: float | None = None
    upload: Path | None = None  # laid into the working folder
    health_check: HealthCheck | None = None
    mcp_servers: tuple[ContainerServer, ...] = ()
    skills_folder: str | None = None  # in the container
    solution: Script | None = None
    verifier: Script
    verifier_user: str | None = None
    verifier_timeout_seconds: float = 600
    verifier_network: Network | None = None  # that it asks for; it follows the run's all the same
    swebench_row: Path | None = (
        None  # with this, the verifier's log is graded, and gives the reward
    )
