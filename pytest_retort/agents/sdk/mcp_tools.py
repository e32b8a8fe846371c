"""A tooling's MCP servers as tools, through the official client. Slow to import."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import anyio
from mcp import types
from mcp.client.session import ClientSession
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from pytest_retort.agents.driving.environment import loopback_port, mcp_entry, mcp_transport
from pytest_retort.agents.logs.errors import brief
from pytest_retort.agents.logs.events import Event, text
from pytest_retort.agents.sdk.conversation import ToolResult, ToolSpec
from pytest_retort.agents.sdk.tools import (
    COMMAND_SECONDS,
    GRACE_SECONDS,
    LoopTool,
    PipeReader,
    ToolRefused,
    send,
)
from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.protocol import Box
from pytest_retort.values.cell import ContainerMcpServer, McpServer

START_SECONDS = 60
LONGEST_NAME = 64  # that the APIs take
LONGEST_MESSAGE = 16 * 1024 * 1024


@asynccontextmanager
async def mcp_tools(
    server: McpServer, box: Box, env: Mapping[str, str]
) -> AsyncIterator[list[LoopTool]]:
    """Raises BenchError if the server does not start."""
    entry = mcp_entry(server)
    said: list[PipeReader] = []
    transport: Any = _over_http(server, box) if server.url else _stdio(entry, box, env, said)
    tools = None
    try:
        async with transport as (incoming, outgoing), ClientSession(incoming, outgoing) as session:
            with anyio.fail_after(START_SECONDS):
                await session.initialize()
                tools = [_tool(server, session, each) async for each in _listed(session)]
            yield tools
    except Exception as error:
        if tools is None:  # a fault in closing changes nothing
            errors = "".join(drain.so_far().text() for drain in said)[-1000:]
            why = brief(errors or repr(error))
            raise BenchError(f"the MCP server {server.name} did not start: {why}") from error


def _over_http(server: McpServer, box: Box) -> Any:
    url = mcp_entry(server)["url"]
    if isinstance(server, ContainerMcpServer):
        if (port := loopback_port(url)) is None:  # we would connect from outside its container
            raise BenchError(f"the MCP server {server.name} is not in the task's container")
        url = urlsplit(url)._replace(netloc=f"127.0.0.1:{box.reach(port)}").geturl()
    return sse_client(url) if mcp_transport(server) == "sse" else streamable_http_client(url)


async def _listed(session: ClientSession) -> AsyncIterator[types.Tool]:
    params = None
    while True:
        page = await session.list_tools(params=params)
        for tool in page.tools:
            yield tool
        if not page.next_cursor:
            return
        params = types.PaginatedRequestParams(cursor=page.next_cursor)


def _tool(server: McpServer, session: ClientSession, tool: types.Tool) -> LoopTool:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", f"mcp__{server.name}__{tool.name}")
    spec = ToolSpec(
        name=name[:LONGEST_NAME], description=tool.description or "", parameters=tool.input_schema
    )
    return LoopTool(spec, partial(_call, session, tool.name))


async def _call(session: ClientSession, name: str, arguments: Event) -> ToolResult:
    try:
        result = await session.call_tool(name, dict(arguments), COMMAND_SECONDS)
    except Exception as error:  # the server is part of the stack, and so are its faults
        raise ToolRefused(f"The MCP server failed: {error}") from error
    parts = [getattr(part, "text", f"[{part.type} left out]") for part in result.content]
    output = "\n".join(parts) or json.dumps(result.structured_content)
    return ToolResult(output=text(output), failed=bool(result.is_error))


@asynccontextmanager
async def _stdio(
    entry: Mapping[str, Any], box: Box, env: Mapping[str, str], said: list[PipeReader]
) -> AsyncIterator[tuple[Any, Any]]:
    """The SDK's own transport would start the server outside the box."""
    process = box.start([entry["command"], *entry["args"]], env={**env, **entry["env"]})
    said.append(PipeReader(process.stderr))
    lines = asyncio.StreamReader(LONGEST_MESSAGE)
    pipe, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(lines), process.stdout
    )
    to_session, incoming = anyio.create_memory_object_stream[SessionMessage]()
    outgoing, from_session = anyio.create_memory_object_stream[SessionMessage]()

    async def read() -> None:
        with to_session, suppress(ValueError, anyio.BrokenResourceError):
            async for line in lines:
                with suppress(ValueError):  # clients pass over what is not JSON-RPC
                    message = types.jsonrpc_message_adapter.validate_json(line, by_name=False)
                    await to_session.send(SessionMessage(message))

    async def write() -> None:
        with from_session:
            async for sent in from_session:
                line = sent.message.model_dump_json(by_alias=True, exclude_unset=True)
                await asyncio.to_thread(send, process.stdin, f"{line}\n")

    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(read)
            tasks.start_soon(write)
            yield incoming, outgoing
            tasks.cancel_scope.cancel()
    finally:
        process.stop(GRACE_SECONDS)
        pipe.close()
