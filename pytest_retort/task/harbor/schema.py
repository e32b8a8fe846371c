"""The keys of a task.toml that we read. As Harbor does, we pass over any other."""

from __future__ import annotations

import re
from typing import Annotated, Any

from pydantic import ConfigDict

from pytest_retort.userfiles.names import quote
from pytest_retort.userfiles.node import Node
from pytest_retort.userfiles.schema import (
    Count,
    Flag,
    FromZero,
    Label,
    Many,
    Positive,
    Prose,
    Section,
    Text,
    Variables,
    Verbatim,
    one_of,
    read_by,
)

_SIZE = re.compile(r"(\d{1,9}(?:\.\d+)?) *([KMG])I?B?", re.IGNORECASE)
_MEGABYTES = {"K": 1 / 1024, "M": 1, "G": 1024}


def _size(node: Node) -> int:
    if not (size := _SIZE.fullmatch(node.text())):
        raise node.error(f"{node.name} is {quote(node.text())}.", 'Write it like "2G" or "512M".')
    return int(float(size[1]) * _MEGABYTES[size[2].upper()])


def _folder(node: Node) -> str:
    if not node.text().startswith("/"):
        raise node.error(f"{node.name} is {quote(node.text())}.", "Start it with /.")
    return node.text()


Anything = Annotated[Any, read_by(lambda node: node.plain())]
Folder = Annotated[str, read_by(_folder)]


class Table(Section):
    model_config = ConfigDict(extra="ignore")


class NetworkKeys(Table):
    network_mode: Annotated[str, one_of("public", "no-network", "allowlist")] | None = None
    allowed_hosts: Many[Text] = ()


class AgentKeys(NetworkKeys):
    timeout_sec: Positive | None = None
    user: Label | None = None


class VerifierKeys(NetworkKeys):
    timeout_sec: Positive = 600
    user: Label | None = None
    env: Variables | None = None
    environment_mode: Annotated[str, one_of("shared", "separate")] | None = None
    environment: Anything = None
    collect: Anything = None


class SolutionKeys(Table):
    env: Variables | None = None


class HealthCheckKeys(Table):
    command: Text
    interval_sec: FromZero = 5
    timeout_sec: Positive = 30
    start_period_sec: FromZero = 0
    retries: Count = 3


class ServerKeys(Table):
    noun = "This MCP server"
    name: Label
    transport: Annotated[str, one_of("stdio", "sse", "streamable-http", "http")] = "sse"
    url: Text | None = None
    command: Text | None = None
    args: Many[Verbatim] = ()
    headers: Anything = None


class EnvironmentKeys(NetworkKeys):
    docker_image: Text | None = None
    build_timeout_sec: Positive = 600
    os: Annotated[str, one_of("linux", "windows")] = "linux"
    cpus: Positive | None = None
    memory_mb: Count | None = None
    memory: Annotated[int, read_by(_size)] | None = None
    gpus: FromZero = 0
    tpu: Anything = None
    workdir: Folder | None = None
    env: Variables | None = None
    allow_internet: Flag | None = None
    healthcheck: HealthCheckKeys | None = None
    mcp_servers: Many[ServerKeys] = ()
    skills_dir: Folder | None = None


class PackageKeys(Table):
    name: Label | None = None
    description: Prose = ""


class TaskToml(Table):
    task: PackageKeys | None = None
    metadata: Anything = None
    agent: AgentKeys
    verifier: VerifierKeys
    solution: SolutionKeys
    environment: EnvironmentKeys
    steps: Anything = None

    @classmethod
    def nodes(cls, node: Node) -> dict[str, Node]:
        needed = [name for name, field in cls.model_fields.items() if field.is_required()]
        return {name: Node({}, node.place, name) for name in needed} | super().nodes(node)
