"""A workspace's MCP servers, in the `mcpServers` file that most agents read."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from pytest_retort.agents.driving.environment import fill
from pytest_retort.values.cell import McpServer
from pytest_retort.workspace.layout import Workspace


def write_mcp_config(workspace: Workspace, folder: Path) -> Path:
    path = folder / "mcp.json"
    path.write_text(json.dumps({"mcpServers": mcp_servers(workspace)}))
    return path


def mcp_servers(workspace: Workspace) -> dict[str, Any]:
    return {
        server.name: {"type": "http" if server.url else "stdio", **mcp_entry(server)}
        for server in workspace.mcp_servers
    }


def mcp_entry(server: McpServer) -> dict[str, Any]:
    if server.url:
        return {"url": fill(server.url)}
    env = {name: fill(value) for name, value in server.env.items()}
    return {"command": server.command[0], "args": list(server.command[1:]), "env": env}
