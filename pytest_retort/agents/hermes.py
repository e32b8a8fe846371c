"""The `hermes` agent: Nous Research's Hermes Agent, on a chat-completions server."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from signal import SIGTERM
from typing import Any

from pytest_retort.agents.addons import install_addon
from pytest_retort.agents.driving.environment import mcp_entry, mcp_transport
from pytest_retort.agents.driving.invocation import Invocation
from pytest_retort.agents.driving.login import private_config
from pytest_retort.agents.driving.routes import KEY, RoutedCli
from pytest_retort.agents.driving.settings import number_in, options_of
from pytest_retort.agents.logs.hermes import HermesLog
from pytest_retort.agents.openai import OpenAI
from pytest_retort.agents.protocol import Agent, Job
from pytest_retort.errors import SettingRefused
from pytest_retort.values.cell import Cell, McpServer

LEAST_CONTEXT = 64_000  # tokens: it takes no smaller context, and compresses none
SMALL_CONTEXT, LEAST_THRESHOLD = 512_000, 0.75  # below the one, it raises a threshold to the other
PLUGIN = "retort"
WEB_TOOLSETS = ("web", "x_search")


class Hermes(RoutedCli):
    name = "hermes"
    program = "hermes"
    install = "uv tool install 'hermes-agent[mcp]'"
    tested_version = "0.19.0"
    reader = HermesLog
    options = RoutedCli.options | {"context_threshold", "sampling"}
    providers = ()

    def resolve(self, cell: Cell) -> Cell:
        cell = super().resolve(cell)
        options = replace(options_of(cell), model=self.route(cell).model)
        OpenAI().check(cell, options)  # the same servers would ignore the same sampling
        if options.context_length and options.context_length < LEAST_CONTEXT:
            raise SettingRefused(
                "context_length",
                f"Hermes needs a context of {LEAST_CONTEXT} tokens or more.",
                cure="Raise `context_length`, or use the agent openai.",
            )
        _threshold(cell)
        return cell

    @contextmanager
    def invocation(self, job: Job, program: list[str]) -> Iterator[Invocation]:
        cell, home = job.cell, job.workspace.spec.home / ".hermes"
        options, plugin = options_of(cell), home / "plugins" / PLUGIN
        effort = {"reasoning_effort": options.effort} if options.effort else {}
        run = {
            "model": self.route(cell).model,
            "prompt": job.workspace.prompt,
            "body": {**options.sampling, **effort},
        }
        env = {"HERMES_HOME": str(home), "TERMINAL_CWD": str(job.workspace.spec.cwd)}
        with private_config(home, None):
            install_addon("hermes.py", plugin / "__init__.py")
            (plugin / "plugin.yaml").write_text(f"name: {PLUGIN}\n")
            (plugin / "run.json").write_text(json.dumps(run))
            (home / "config.yaml").write_text(
                json.dumps(self._config(job, plugin), ensure_ascii=False)
            )
            yield Invocation(
                # The plugin gives the model and the prompt.
                args=[*program, "--yolo", "--provider", "custom", "-z", "-"],
                env={**self.environment(job), **env},
                urls=[self.url(cell)],
                stop_signal=SIGTERM,  # SIGINT does not end a request
            )

    def _config(self, job: Job, plugin: Path) -> dict[str, Any]:
        cell, work = job.cell, job.workspace
        length, threshold = options_of(cell).context_length, _threshold(cell)
        return {
            "model": {
                "provider": "custom",
                "default": self.route(cell).model,
                "base_url": self.url(cell),
                "api_key": f"${{{KEY}}}",
                "api_mode": "chat_completions",
                **({"context_length": length} if length else {}),
            },
            "compression": {"threshold": threshold} if threshold else {},
            "plugins": {"enabled": [PLUGIN]},
            "terminal": {
                "cwd": str(work.spec.cwd),
                "home_mode": "real",
                "shell_init_files": [str(plugin / "shell.sh")],
            },
            "mcp_servers": {server.name: _mcp_server(server) for server in work.mcp_servers},
            **({"agent": {"disabled_toolsets": WEB_TOOLSETS}} if work.seal else {}),
            "mcp_discovery_timeout": 60,
            # No downloads, and no requests after the work: its memories would not be kept.
            "security": {"allow_lazy_installs": False, "tirith_enabled": False},
            "model_catalog": {"enabled": False},
            "lsp": {"install_strategy": "manual"},
            "memory": {"nudge_interval": 0},
            "skills": {"creation_nudge_interval": 0},
            "auxiliary": {"title_generation": {"enabled": False}},
        }


def _threshold(cell: Cell) -> float | None:
    """The share of the context at which it compresses. Raises SettingRefused."""
    given = cell.profile.options.get("context_threshold")
    if given is None:
        return None
    length = options_of(cell).context_length or 0
    least = LEAST_THRESHOLD if length < SMALL_CONTEXT else 0
    least = max(least, math.ceil(100 * LEAST_CONTEXT / length) / 100 if length else 0)
    threshold = number_in(given)
    if not least <= threshold < 1:
        raise SettingRefused(
            "context_threshold",
            f"Hermes would not compress at a `context_threshold` of {given}.",
            cure=f"Give a number from {least:g} to under 1, or a larger `context_length`.",
        )
    return threshold


def _mcp_server(server: McpServer) -> dict[str, Any]:
    return mcp_entry(server) | ({"transport": "sse"} if mcp_transport(server) == "sse" else {})


def pytest_retort_agents() -> list[Agent]:
    return [Hermes()]
