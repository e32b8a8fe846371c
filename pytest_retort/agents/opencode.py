"""The `opencode` agent."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from signal import SIGTERM
from typing import Any

from pytest_retort.agents.addons import install_addon
from pytest_retort.agents.driving.environment import mcp_entry
from pytest_retort.agents.driving.invocation import Invocation
from pytest_retort.agents.driving.login import private_config
from pytest_retort.agents.driving.routes import ANTHROPIC, CHAT, GOOGLE, KEY, Route, RoutedCli
from pytest_retort.agents.driving.settings import effort_to_send, options_of
from pytest_retort.agents.logs.opencode import OpencodeLog
from pytest_retort.agents.protocol import Agent, Job
from pytest_retort.values.cell import Cell, McpServer

QUIET = {
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",  # those for logins
}
URL_ENDS = {ANTHROPIC: "/v1", GOOGLE: "/v1beta"}  # which the makers' own SDKs add by themselves
MOST_OUTPUT_TOKENS = 32_000  # its own ceiling
MCP_TIMEOUT_MS = 60_000


class Opencode(RoutedCli):
    name = "opencode"
    program = "opencode"
    install = "npm install -g opencode-ai"
    tested_version = "1.19.5"
    reader = OpencodeLog

    @contextmanager
    def invocation(self, job: Job, program: list[str]) -> Iterator[Invocation]:
        cell, work = job.cell, job.workspace
        route = self.route(cell)
        settings, data = work.spec.home / ".config", work.spec.home / ".local/share"
        config = {
            "autoupdate": False,
            "share": "disabled",
            "enabled_providers": [route.provider.name],
            "provider": {route.provider.name: self._provider(cell, route)},
            "mcp": {server.name: _mcp_server(server) for server in work.mcp_servers},
        }
        if work.seal:
            config["permission"] = dict.fromkeys(("webfetch", "websearch", "codesearch"), "deny")
        # A title of ours saves a request that it would not count.
        args = [*program, "run", "--auto", "--format", "json", "--title", cell.task.name]
        args += ["--dir", str(work.spec.cwd), "--model", route.name]
        if effort := effort_to_send(cell):
            args += ["--variant", effort]
        env = {
            **QUIET,
            **self.environment(job),
            "XDG_CONFIG_HOME": str(settings),
            "XDG_DATA_HOME": str(data),
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),  # it beats the workspace's opencode.json
        }
        with private_config(settings / "opencode", None), private_config(data / "opencode", None):
            _install_plugin(settings / "opencode")
            yield Invocation(
                args=args, env=env, stdin=work.prompt, urls=[self.url(cell)], stop_signal=SIGTERM
            )

    def _provider(self, cell: Cell, route: Route) -> dict[str, Any]:
        options = {"apiKey": f"{{env:{KEY}}}"}
        if url := self.url(cell):
            options["baseURL"] = url.rstrip("/") + URL_ENDS.get(route.provider, "")
        model: dict[str, Any] = {}
        if effort := effort_to_send(cell):  # a variant that it lacks would be ignored
            model = {"reasoning": True, "variants": {effort: _variant(route, effort)}}
        if length := options_of(cell).context_length:
            model["limit"] = {"context": length, "output": min(length // 4, MOST_OUTPUT_TOKENS)}
        sdk = {"npm": "@ai-sdk/openai-compatible"} if route.provider is CHAT else {}
        return {**sdk, "options": options, "models": {route.model: model}}


def _variant(route: Route, effort: str) -> dict[str, Any]:
    if route.provider is GOOGLE:
        return {"thinkingConfig": {"thinkingLevel": effort}}
    return {"effort" if route.provider is ANTHROPIC else "reasoningEffort": effort}


def _mcp_server(server: McpServer) -> dict[str, Any]:
    entry = mcp_entry(server)
    if server.url:
        return {"type": "remote", "url": entry["url"], "timeout": MCP_TIMEOUT_MS}
    command = list(server.command)
    return {
        "type": "local",
        "command": command,
        "environment": entry["env"],
        "timeout": MCP_TIMEOUT_MS,
    }


def _install_plugin(config: Path) -> None:
    install_addon("opencode.js", config / "plugins/retort.js")
    install_addon("responses.js", config / "responses.js")
    # Without these two it would first download its plugin library, which ours does not use.
    (config / "node_modules").mkdir()
    lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    (config / "package-lock.json").write_text(json.dumps(lock))


def pytest_retort_agents() -> list[Agent]:
    return [Opencode()]
