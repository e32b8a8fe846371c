"""What an agent gets from its profile and tooling: variables, secrets, mounts and MCP servers."""

from __future__ import annotations

import ipaddress
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from pytest_retort.sandboxes.protocol import Mount
from pytest_retort.values.cell import Cell, ContainerMcpServer, McpServer, Profile
from pytest_retort.workspace.layout import Workspace

if TYPE_CHECKING:
    from pytest_retort.agents.protocol import Job

SCRIPTED_MODEL = "RETORT_SCRIPTED_MODEL"  # its URL, under `python -m pytest_retort.testing`
LINK_IN_HOME = 'cd && test ! -e "$0" && mkdir -p "$(dirname "$0")" && ln -s "$1" "$0"'
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_NAME = re.compile(r"KEY|TOKEN(?!S)|SECRET|PASSW|CREDENTIAL|AUTH|HEADERS", re.IGNORECASE)
_ROUTE = re.compile(r"_BASE_URL$|^CLAUDE_CODE_USE_")
_HARMLESS_NAME = re.compile(
    r"(^|_)(REGION|LOCATION|PROFILE|PROJECT(_ID)?|MODEL|HOME|PATH|DIR|FILE|USER|PORT|HOST)$",
    re.IGNORECASE,
)


def fill(text: str) -> str:
    """Replace each ${NAME} with that variable. `profile_problem` tells of unset ones."""
    return _VARIABLE.sub(lambda name: os.environ.get(name[1], ""), text)


def profile_env(profile: Profile) -> dict[str, str]:
    passed = {name: os.environ[name] for name in profile.pass_env if name in os.environ}
    return passed | {name: fill(value) for name, value in profile.env.items()}


def setting(profile: Profile, *names: str) -> str | None:
    """The first of these variables that has a value: the profile's, else the user's own."""
    own = profile_env(profile)
    for source in (own, {**os.environ, **own}):
        for name in names:
            if source.get(name):
                return source[name]
    return None


def base_url(profile: Profile, *variables: str) -> str | None:
    return fill(profile.base_url) if profile.base_url else setting(profile, *variables)


def profile_problem(profile: Profile) -> str | None:
    """Why the profile cannot be used in this environment, with the cure."""
    return _unset_variable(profile) or _escape_from_script(profile)


def _escape_from_script(profile: Profile) -> str | None:
    """A free trial must not reach a real provider by a way that the profile names itself."""
    scripted = os.environ.get(SCRIPTED_MODEL)
    if not scripted or profile.outside_secrets is not None:  # checked before it was pointed
        return None
    routes = {name: value for name, value in profile_env(profile).items() if _ROUTE.search(name)}
    for name, value in {"base_url": fill(profile.base_url or ""), **routes}.items():
        if value and not value.startswith(scripted):
            return (
                f"The agent {profile.name} sets {name}, so it would not use the scripted model. "
                "Leave it out of a free trial."
            )
    return None


def _unset_variable(profile: Profile) -> str | None:
    texts = [*profile.env.values(), profile.base_url or ""]
    for name in _VARIABLE.findall(" ".join(texts)):
        if name not in os.environ:
            return f"The agent {profile.name} needs ${{{name}}}, which is not set. Export {name}."
    return None


def profile_secrets(cell: Cell) -> dict[str, str]:
    """What is named like a secret, or comes from the user's environment and may be one."""
    envs = [cell.profile.env]
    if cell.own_tooling:
        envs += [server.env for server in cell.own_tooling.mcp_servers]
    secrets = {f"real {name}": key for name, key in (cell.profile.outside_secrets or {}).items()}
    borrowed = list(cell.profile.pass_env)
    for name, value in (item for env in envs for item in env.items()):
        borrowed += _VARIABLE.findall(value)
        if _SECRET_NAME.search(name) and not _HARMLESS_NAME.search(name):
            secrets[name] = fill(value)
    for name in borrowed:
        if name in os.environ and not _HARMLESS_NAME.search(name):
            secrets[f"${{{name}}}"] = os.environ[name]
    if password := re.search(r"://[^/:@]*:([^/@]+)@", fill(cell.profile.base_url or "")):
        secrets["base_url"] = password[1]
    return secrets


def profile_mounts(profile: Profile) -> tuple[Mount, ...]:
    return tuple(Mount(path=profile.folder / path.expanduser()) for path in profile.mounts)


def link_mounts(job: Job) -> None:
    """A tool looks for ~/.aws in the box's own HOME, so what is mounted is linked there too."""
    for mount in profile_mounts(job.cell.profile):
        if not mount.path.is_relative_to(Path.home()):
            continue
        name = mount.path.relative_to(Path.home())
        if job.cell.task.container:  # whose HOME is the image's
            job.box.run(["sh", "-c", LINK_IN_HOME, str(name), str(mount.path)])
        elif not os.path.lexists(link := job.workspace.spec.home / name):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(mount.path)


def expose_loopback(job: Job, env: Mapping[str, str], *urls: str | None) -> None:
    """Let the box reach the servers on this machine that the agent is pointed at."""
    if job.workspace.seal:  # which has exposed all that is allowed
        return
    ports = {loopback_port(url) for url in (*env.values(), *urls) if url}
    for port in ports:
        if port is not None:
            job.box.expose(port)


def loopback_port(url: str) -> int | None:
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https"):
            return None
        if parts.hostname == "localhost" or ipaddress.ip_address(parts.hostname or "").is_loopback:
            return parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        pass
    return None


def write_mcp_config(workspace: Workspace, folder: Path) -> Path:
    path = folder / "mcp.json"
    path.write_text(json.dumps({"mcpServers": mcp_servers(workspace)}))
    return path


def mcp_servers(workspace: Workspace) -> dict[str, Any]:
    return {
        server.name: {"type": mcp_transport(server), **mcp_entry(server)}
        for server in workspace.mcp_servers
    }


def mcp_transport(server: McpServer) -> str:
    if isinstance(server, ContainerMcpServer):
        return server.transport
    return "http" if server.url else "stdio"


def users_mcp_urls(workspace: Workspace) -> list[str]:
    """A task's own are not among them: they open no way to this machine, or through a seal."""
    servers = (s for s in workspace.mcp_servers if not isinstance(s, ContainerMcpServer))
    return [fill(server.url) for server in servers if server.url]


def mcp_entry(server: McpServer) -> dict[str, Any]:
    if server.url:
        return {"url": fill(server.url)}
    env = {name: fill(value) for name, value in server.env.items()}
    return {"command": server.command[0], "args": list(server.command[1:]), "env": env}
