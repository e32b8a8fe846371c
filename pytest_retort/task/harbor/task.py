"""A Harbor task's folder, read as a task."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pytest_retort.errors import BadInput, Place
from pytest_retort.task.harbor.schema import EnvironmentKeys, NetworkKeys, ServerKeys, TaskToml
from pytest_retort.task.links import check_link
from pytest_retort.task.sources import HARBOR_FILE, Location
from pytest_retort.task.unsupported import Unsupported
from pytest_retort.userfiles.names import quote
from pytest_retort.userfiles.text import read_text
from pytest_retort.userfiles.toml import read_toml
from pytest_retort.values.container import (
    ContainerServer,
    ContainerTask,
    HealthCheck,
    ImageSource,
    Script,
)
from pytest_retort.values.network import Host, Network, parse_host
from pytest_retort.values.task import Solution, Task

PROMPT, TESTS, SOLUTION = "instruction.md", "tests/test.sh", "solution/solve.sh"
DOCKERFILE = "environment/Dockerfile"
ITSELF = ("localhost", "127.0.0.1", "[::1]")
# A mark for those who filter training data. It is not for the agent.
_CANARY = re.compile(r"\A(?:[ \t]*(?:<!--.*canary.*-->|#.*canary.*)?[ \t]*\n)+", re.IGNORECASE)
_TAG = re.compile(r"[\w.+-]{1,60}")


def is_harbor_task(folder: Path) -> bool:
    return (folder / HARBOR_FILE).is_file()


def load_harbor_task(location: Location) -> Task:
    folder = location.path
    for part in (HARBOR_FILE, PROMPT, "environment", "tests", "solution", TESTS, SOLUTION):
        check_link(folder / part, folder.resolve())
    file = TaskToml.model_validate(read_toml(folder / HARBOR_FILE))
    for feature, place in _unsupported(file, folder):
        raise Unsupported(feature, place)
    prompt = _CANARY.sub("", read_text(_needed(folder, PROMPT)) + "\n").strip()
    if not prompt:
        raise BadInput("This is empty.", cure="Say what to do.", place=Place(folder / PROMPT))
    package, seconds, container = file.task, file.agent.timeout_sec, _container(file, folder)
    return Task(
        name=(package and (package.name or "").rpartition("/")[2]) or location.name,
        prompt=f"{prompt}\n",
        folder=folder,
        source=location.source,
        description=package.description if package else "",
        tags=tuple(dict.fromkeys(_tags(file.metadata))),
        timeout_minutes=seconds and seconds / 60,
        own_tests="ignored",
        network=_network(file.agent, file.environment),
        container=container,
        solutions={"reference": Solution(name="reference")} if container.solution else {},
    )


def _unsupported(file: TaskToml, folder: Path) -> Iterator[tuple[str, Place]]:
    environment, verifier = file.environment, file.verifier
    if file.steps:
        yield "steps", file.at("steps").place
    if environment.os == "windows":
        yield "Windows", environment.at("os").place
    if environment.gpus:
        yield "GPUs", environment.at("gpus").place
    if environment.tpu:
        yield "a TPU", environment.at("tpu").place
    for compose in sorted(folder.glob("environment/docker-compose.y*ml")):
        yield "Docker Compose", Place(compose)
    if verifier.environment_mode == "separate" or verifier.environment is not None:
        yield "a separate container for its verifier", verifier.at("environment_mode").place
    if verifier.collect:
        yield "`collect` commands", verifier.at("collect").place
    for server in environment.mcp_servers:
        if server.headers or "${" in (server.url or ""):
            yield "headers or variables for an MCP server", server.node.place
    for keys in (environment, file.agent, verifier):
        if any(re.search(r"/\d+$", host) for host in keys.allowed_hosts):
            yield "a range of addresses in `allowed_hosts`", keys.at("allowed_hosts").place


def _needed(folder: Path, part: str) -> Path:
    if not (folder / part).is_file():
        raise BadInput(f"This Harbor task has no {part}.", cure="Add it.", place=Place(folder))
    return folder / part


def _container(file: TaskToml, folder: Path) -> ContainerTask:
    keys, files = file.environment, folder / "environment"
    build = None if keys.docker_image else _needed(folder, DOCKERFILE).parent
    is_upload = not (folder / DOCKERFILE).exists() and files.is_dir() and any(files.iterdir())
    tests, solve = _needed(folder, TESTS), folder / SOLUTION
    solution = Script(folder=solve.parent, file=solve.name, env=file.solution.env or {})
    return ContainerTask(
        image=ImageSource(
            name=keys.docker_image, folder=build, build_timeout_seconds=keys.build_timeout_sec
        ),
        workdir=keys.workdir,
        user=file.agent.user,
        env=keys.env or {},
        memory_mb=keys.memory_mb or keys.memory,
        cpus=keys.cpus,
        upload=files if is_upload else None,
        health_check=_health_check(keys),
        mcp_servers=tuple(map(_server, keys.mcp_servers)),
        skills_folder=keys.skills_dir,
        solution=solution if solve.is_file() else None,
        verifier=Script(folder=tests.parent, file=tests.name, env=file.verifier.env or {}),
        verifier_user=file.verifier.user,
        verifier_timeout_seconds=file.verifier.timeout_sec,
        verifier_network=_network(file.verifier, keys),
    )


def _health_check(environment: EnvironmentKeys) -> HealthCheck | None:
    if (keys := environment.healthcheck) is None:
        return None
    return HealthCheck(
        command=keys.command,
        interval=keys.interval_sec,
        timeout=keys.timeout_sec,
        start_period=keys.start_period_sec,
        retries=keys.retries,
    )


def _server(keys: ServerKeys) -> ContainerServer:
    needs = "command" if keys.transport == "stdio" else "url"
    if not keys.given(needs):
        problem = f"The MCP server {keys.name} has no `{needs}`."
        raise keys.node.error(problem, f"The transport {keys.transport} needs one.")
    if keys.command and needs == "command":
        command = (keys.command, *keys.args)
        return ContainerServer(name=keys.name, transport="stdio", command=command)
    transport: Literal["sse", "http"] = "sse" if keys.transport == "sse" else "http"
    return ContainerServer(name=keys.name, transport=transport, url=keys.url)


def _network(own: NetworkKeys, environment: EnvironmentKeys) -> Network | None:
    """The agent's or the verifier's. An agent's model is always within reach."""
    for each in (own, environment):
        if each.allowed_hosts and each.network_mode != "allowlist":
            cure = 'Set network_mode = "allowlist" beside it, or remove it.'
            raise each.at("allowed_hosts").error("`allowed_hosts` would have no effect.", cure)
    keys = own if own.network_mode else environment
    mode = keys.network_mode
    if mode is None and environment.allow_internet is False:
        mode = "no-network"
    if mode in (None, "public"):
        return None

    def host(text: str) -> Host:
        try:
            return parse_host(text)
        except ValueError as error:
            problem = f"{quote(text)} cannot be allowed: {error}."
            raise keys.at("allowed_hosts").error(problem, "Write a host or *.domain.") from None

    # To Harbor, `localhost` is the container itself. Here it would be each port of this machine.
    hosts = (each for each in map(host, keys.allowed_hosts) if str(each) not in ITSELF)
    return Network(mode="sealed", allow=tuple(hosts))


def _tags(metadata: Any) -> Iterator[str]:
    """That table is free in form, so what does not look like a tag is passed over."""
    metadata = metadata if isinstance(metadata, dict) else {}
    listed = metadata.get("tags")
    pairs = [(f"{key}:", metadata.get(key)) for key in ("difficulty", "category")]
    for prefix, value in [*pairs, *(("", tag) for tag in listed or () if isinstance(listed, list))]:
        if isinstance(value, str) and _TAG.fullmatch(word := "-".join(value.split())):
            yield prefix + word
