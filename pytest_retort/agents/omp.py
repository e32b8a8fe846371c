"""The `omp` agent: oh-my-pi."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from signal import SIGTERM
from typing import Any

from pytest_retort.agents.addons import install_addon
from pytest_retort.agents.driving.environment import write_mcp_config
from pytest_retort.agents.driving.invocation import Invocation
from pytest_retort.agents.driving.login import private_config
from pytest_retort.agents.driving.routes import CHAT, GOOGLE, KEY, Route, RoutedCli
from pytest_retort.agents.driving.settings import effort_to_send, options_of
from pytest_retort.agents.logs.omp import OmpLog, Sessions
from pytest_retort.agents.protocol import Agent, Job
from pytest_retort.values.cell import Cell

SETTINGS = {
    "startup": {"checkUpdate": False},
    "marketplace": {"autoUpdate": "off"},
    "dev": {"autoqa": False},
    "retry": {"modelFallback": False},
    # With --print it ends without waiting for the subagents and commands in the background.
    "async": {"enabled": False},
    "bash": {"autoBackground": {"enabled": False}},
    "disabledProviders": ["ollama", "llama.cpp", "lm-studio"],  # it would look for them
}
NO_WEB = {"web_search": {"enabled": False}, "fetch": {"enabled": False}}


class Omp(RoutedCli):
    name = "omp"
    program = "omp"
    install = "bun install -g @oh-my-pi/pi-coding-agent"
    tested_version = "18.2.3"
    reader = OmpLog
    efforts = ("minimal", "low", "medium", "high", "xhigh", "max")

    @contextmanager
    def invocation(self, job: Job, program: list[str]) -> Iterator[Invocation]:
        cell, work = job.cell, job.workspace
        route, effort, folder = self.route(cell), effort_to_send(cell), work.spec.home / ".omp"
        config = folder / "agent"
        files = {
            "models.yml": {"providers": {route.provider.name: self._provider(cell, route)}},
            "run.yml": SETTINGS | (NO_WEB if work.seal else {}),
            "run.json": {
                "model": route.model,
                "effort": effort,
                "mcp": [server.name for server in work.mcp_servers],
            },
        }
        args = [*program, "--print", "--mode", "json", "--auto-approve", "--no-title"]
        args += ["--model", route.name, *(["--thinking", effort] if effort else [])]
        args += ["--config", str(config / "run.yml"), "--session-dir", str(folder / "sessions")]
        with private_config(folder, None):
            args += ["--extension", str(install_addon("omp.js", config / "retort.js"))]
            install_addon("responses.js", config / "responses.js")
            write_mcp_config(work, config)
            for name, content in files.items():
                (config / name).write_text(json.dumps(content))
            yield Invocation(
                args=args,
                env={**self.environment(job), "PI_CODING_AGENT_DIR": str(config)},
                stdin=work.prompt,
                urls=[self.url(cell)],
                side_lines=Sessions(folder / "sessions").new_lines,
                side_files=[folder / "sessions"],
                stop_signal=SIGTERM,
            )

    def _provider(self, cell: Cell, route: Route) -> dict[str, Any]:
        provider: dict[str, Any] = {"apiKey": KEY}  # the variable's name
        if url := self.url(cell):
            provider["baseUrl"] = url.rstrip("/") + ("/v1beta" if route.provider is GOOGLE else "")
        length = options_of(cell).context_length
        model: dict[str, Any] = {"contextWindow": length} if length else {}
        if route.provider is not CHAT:
            return {**provider, "modelOverrides": {route.model: model}}
        if effort := effort_to_send(cell):
            model |= {
                "reasoning": True,
                "thinking": {"mode": "effort", "efforts": [effort]},
                "compat": {"supportsReasoningEffort": True, "thinkingFormat": "openai"},
            }
        return {**provider, "api": "openai-completions", "models": [{"id": route.model, **model}]}


def pytest_retort_agents() -> list[Agent]:
    return [Omp()]
