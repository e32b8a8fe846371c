"""Reads `tooling`: the user's own levels of that factor."""

from __future__ import annotations

import shlex
from pathlib import Path

from pytest_retort.matrix import keys
from pytest_retort.matrix.profiles import read_url
from pytest_retort.userfiles.names import fold, quote
from pytest_retort.userfiles.node import Node, given
from pytest_retort.values.cell import McpServer, Tooling


def read_tooling(section: Node) -> dict[str, Tooling]:
    if not section.is_mapping and section.value is not None:
        raise section.error(
            "`tooling` here defines your own levels, by name.",
            "To choose levels, put `tooling` under `factors`.",
        )
    section.folded()  # two names that differ only in letter case are a duplicate
    return {name: _level(name, entry) for name, entry in section.entries().items()}


def _level(name: str, entry: Node) -> Tooling:
    if fold(name) == "none":
        raise entry.error("The tooling `none` is built in.", "Give yours another name.")
    fields = given(entry.fields(keys.TOOLING))
    if "ref" in fields and "files" not in fields:
        raise fields["ref"].error("`ref` has no `files` to take.", "Add `files`, or remove it.")
    absent = Node(None, entry.place)
    servers = fields.get("mcp_servers", absent).entries()
    return Tooling(
        name=Node(name, entry.place).label(),
        folder=entry.place.file.parent,
        files=_files(fields.get("files", absent), on_disk="ref" not in fields),
        ref=fields["ref"].label() if "ref" in fields else None,
        remove=tuple(item.inner_path() for item in fields.get("remove", absent).items()),
        mcp_servers=tuple(_server(*server) for server in servers.items()),
        setup=fields["setup"].text() if "setup" in fields else None,
        prompt=fields.get("prompt", absent).raw().strip(),
    )


def _files(node: Node, *, on_disk: bool) -> dict[str, Path]:
    if node.is_mapping:
        return {
            Node(target, source.place, "files").inner_path(): _source(source, on_disk)
            for target, source in node.entries().items()
        }
    sources = [_source(item, on_disk) for item in node.items()]
    if isinstance(node.value, str) and (sources[0].is_dir() or node.text().endswith("/")):
        return {".": sources[0]}
    files = {source.name: source for source in sources}
    if len(files) < len(sources):
        raise node.error("Two of these files have one name.", "Write `path: source` pairs.")
    return files


def _source(node: Node, on_disk: bool) -> Path:
    path = node.path(node.place.file.parent)
    if on_disk and not path.exists():
        raise node.error(f"There is no {path}.", "Give a path relative to this file.")
    return path


def _server(name: str, entry: Node) -> McpServer:
    fields = given(entry.fields(keys.MCP_SERVER))
    if ("command" in fields) == ("url" in fields):
        raise entry.error(
            f"The MCP server {quote(name)} needs either `command` or `url`.", "Give one of them."
        )
    command = _words(fields["command"]) if "command" in fields else []
    arguments = [item.raw() for item in fields["args"].items()] if "args" in fields else []
    return McpServer(
        name=Node(name, entry.place).label(),
        command=(*command, *arguments),
        url=read_url(fields["url"]) if "url" in fields else None,
        env=fields["env"].variables() if "env" in fields else {},
    )


def _words(node: Node) -> list[str]:
    if isinstance(node.value, tuple) and node.value:
        return [item.raw() for item in node.items()]
    try:
        return shlex.split(node.text())
    except ValueError as error:
        raise node.error(f"Cannot split this command: {error}.", "Write it as a list.") from None
