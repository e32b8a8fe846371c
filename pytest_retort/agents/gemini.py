"""The `gemini` agent: Google's Gemini CLI."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from signal import SIGTERM
from typing import Any

from pytest_retort.agents.costs.models import canonical_model
from pytest_retort.agents.driving.cli_agent import CliAgent, Payer
from pytest_retort.agents.driving.environment import base_url, mcp_servers, profile_env, setting
from pytest_retort.agents.driving.invocation import Invocation
from pytest_retort.agents.driving.login import private_config
from pytest_retort.agents.driving.settings import effort_to_send, refuse_login
from pytest_retort.agents.driving.work_files import is_in_work, read_in_work
from pytest_retort.agents.gateway.access import Direct, ModelAccess, ThroughGateway
from pytest_retort.agents.logs.gemini import TELEMETRY, GeminiFiles, GeminiLog
from pytest_retort.agents.protocol import Agent, Job
from pytest_retort.errors import BenchError, SettingRefused
from pytest_retort.values.cell import Cell

KEY, URL = "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"
# The CLI asks for the second when given the first, and does not say so.
REPLACED_MODELS = {
    "gemini-3-pro-preview": "gemini-3.1-pro-preview",
    "gemini-3-flash": "gemini-3.8-flash",
    "gemini-3.5-flash": "gemini-3.8-flash",
    "gemini-3.1-flash-lite": "gemini-3.5-flash-lite",
}
WEB_TOOLS = ("google_web_search", "web_fetch")
INSTRUCTION_FILES = ("GEMINI.md", "AGENTS.md", "CLAUDE.md")
# As variables, since those beat the workspace's own settings.
FIXED = {
    "GEMINI_CLI_NO_RELAUNCH": "1",
    "GEMINI_CLI_TRUST_WORKSPACE": "true",  # or it drops --yolo
    "GEMINI_SANDBOX": "false",  # it cannot nest in ours
    "GEMINI_TELEMETRY_ENABLED": "true",  # to a file, which alone tells of failed requests
    "GEMINI_TELEMETRY_TARGET": "local",
    "GEMINI_TELEMETRY_LOG_PROMPTS": "false",
}


class Gemini(CliAgent):
    name = "gemini"
    program = "gemini"
    install = "npm install -g @google/gemini-cli"
    tested_version = "0.72.0"
    reader = GeminiLog
    efforts = ("minimal", "low", "medium", "high")

    def claims(self, model: str) -> bool:
        return canonical_model(model).startswith("gemini")

    def honoured_efforts(self, cell: Cell) -> tuple[str, ...]:
        """Thinking levels came with Gemini 3."""
        model = canonical_model(cell.model or "")
        if not re.match(r"gemini-[3-9]", model):
            return ()
        return self.efforts[1:] if "-pro" in model else self.efforts

    def resolve(self, cell: Cell) -> Cell:
        cell = super().resolve(cell)
        refuse_login(cell)
        model = cell.model and cell.model.removeprefix("models/")
        if model in REPLACED_MODELS:
            raise SettingRefused(
                "model",
                f"The Gemini CLI would run {REPLACED_MODELS[model]} in place of {model}.",
                cure=f"Use that model, or run {model} with the agent opencode.",
            )
        return replace(cell, model=model)

    def payer(self, cell: Cell) -> Payer:
        if key := setting(cell.profile, KEY):
            return Payer(kind="key", env={KEY: key})
        return Payer.keyless(cell.profile, KEY)

    def model_access(self, cell: Cell) -> ModelAccess:
        keys, url = self.payer(cell).env, base_url(cell.profile, URL)
        return ThroughGateway(api="gemini", url=url, keys=keys) if keys else Direct()

    @contextmanager
    def invocation(self, job: Job, program: list[str]) -> Iterator[Invocation]:
        cell, home = job.cell, job.workspace.spec.home
        config = home / ".gemini"
        env = {**profile_env(cell.profile), **self.payer(cell).env, **FIXED}
        env |= {"GEMINI_CLI_HOME": str(home), "GEMINI_TELEMETRY_OUTFILE": str(config / TELEMETRY)}
        if url := base_url(cell.profile, URL):
            env[URL] = url
        args = [*program, "--yolo", "--output-format", "stream-json"]
        with private_config(config, None):
            (config / "settings.json").write_text(json.dumps(_settings(job)))
            yield Invocation(
                args=[*args, *(["--model", cell.model] if cell.model else [])],
                env=env,
                stdin=job.workspace.prompt,
                side_lines=GeminiFiles(config).new_lines,
                side_files=[config],
                stop_signal=SIGTERM,
            )


def _settings(job: Job) -> dict[str, Any]:
    present = [name for name in INSTRUCTION_FILES if is_in_work(job, name)]
    return {
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "advanced": {"ignoreLocalEnv": True},  # it looks for .env above the workspace too
        "context": {"fileName": (present or INSTRUCTION_FILES)[0]},
        "model": {"maxSessionTurns": job.cell.limits.max_turns or -1},
        "modelConfigs": {"customOverrides": _effort_overrides(job)},
        "mcpServers": mcp_servers(job.workspace),
        **({"tools": {"exclude": WEB_TOOLS}} if job.workspace.seal else {}),
    }


def _effort_overrides(job: Job) -> list[dict[str, Any]]:
    effort = effort_to_send(job.cell)
    if effort is None:
        return []
    if '"modelConfigs"' in read_in_work(job, ".gemini/settings.json"):
        raise BenchError(
            "`modelConfigs` in the workspace's .gemini/settings.json would override the effort. "
            "Remove one or the other."
        )
    config = {"generateContentConfig": {"thinkingConfig": {"thinkingLevel": effort.upper()}}}
    return [{"match": {"model": job.cell.model}, "modelConfig": config}]


def pytest_retort_agents() -> list[Agent]:
    return [Gemini()]
