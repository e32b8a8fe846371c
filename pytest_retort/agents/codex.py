"""The `codex` agent: OpenAI's Codex CLI."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomli_w

from pytest_retort.agents.costs.models import canonical_model
from pytest_retort.agents.driving.cli_agent import CliAgent, Payer
from pytest_retort.agents.driving.environment import base_url, mcp_entry, profile_env, setting
from pytest_retort.agents.driving.invocation import Invocation
from pytest_retort.agents.driving.login import LoginFile, private_config
from pytest_retort.agents.driving.settings import effort_to_send
from pytest_retort.agents.logs.codex import CodexLog, Rollouts
from pytest_retort.agents.logs.events import parse, text
from pytest_retort.agents.logs.files import read_untrusted
from pytest_retort.agents.protocol import Agent, Job
from pytest_retort.values.cell import Cell

KEY = "CODEX_API_KEY"
KEYS = (KEY, "OPENAI_API_KEY")
LEVELS = ("low", "medium", "high", "xhigh", "max")


class Codex(CliAgent):
    name = "codex"
    program = "codex"
    install = "npm install -g @openai/codex"
    tested_version = "0.177.3"
    reader = CodexLog
    efforts = ("none", "minimal", *LEVELS, "ultra")

    def claims(self, model: str) -> bool:
        return bool(re.match(r"gpt-|codex-|o\d", canonical_model(model)))

    def honoured_efforts(self, cell: Cell) -> tuple[str, ...]:
        """From Codex's own list of models. It sends `ultra` as `xhigh` or `max`."""
        model = canonical_model(cell.model or "gpt-6")
        if re.match(r"gpt-5\.5\b", model):
            return LEVELS[:-1]
        return LEVELS if re.match(r"gpt-(5\.6|6)\b", model) else ("none", "minimal", *LEVELS)

    def payer(self, cell: Cell) -> Payer:
        profile = cell.profile
        home = Path(setting(profile, "CODEX_HOME") or "~/.codex").expanduser()
        login = LoginFile(
            path=home / "auth.json",
            section="tokens",
            refresh_key="refresh_token",
            also=("auth_mode", "last_refresh"),
        )
        key = setting(profile, *KEYS)
        if not key and (profile.auth == "key" or not login.read()):
            key = text(parse(read_untrusted(login.path.resolve())).get("OPENAI_API_KEY"))
        if key and profile.auth != "login":
            return Payer(kind="key", env={KEY: key})
        if profile.auth != "key" and login.read():
            return Payer(kind="login", login=login)
        return Payer.missing(profile, key="OPENAI_API_KEY", login_command="codex login")

    @contextmanager
    def invocation(self, job: Job, program: list[str]) -> Iterator[Invocation]:
        cell, home = job.cell, job.workspace.spec.home / ".codex"
        payer, url = self.payer(cell), base_url(cell.profile, "OPENAI_BASE_URL")
        env = {name: value for name, value in profile_env(cell.profile).items() if name not in KEYS}
        # Its own sandbox cannot nest in ours, and would make .git read-only.
        args = [*program, "exec", "--json", "--dangerously-bypass-approvals-and-sandbox"]
        args += ["--skip-git-repo-check", *(["--model", cell.model] if cell.model else [])]
        if effort := effort_to_send(cell):
            # As a flag, so that it beats a .codex/config.toml in the workspace.
            args += ["-c", f"model_reasoning_effort={json.dumps(effort)}"]
        with private_config(home, payer.login) as login:
            if login:
                (home / "auth.lock").symlink_to(login.folder / "auth.lock")
            (home / "config.toml").write_bytes(tomli_w.dumps(_config(job, url, payer)).encode())
            yield Invocation(
                args=[*args, "-"],
                env={**env, **payer.env, "CODEX_HOME": str(home)},
                stdin=job.workspace.prompt,
                urls=[url],
                side_lines=Rollouts(home / "sessions").new_lines,
                login=login,
            )


def _config(job: Job, url: str | None, payer: Payer) -> dict[str, Any]:
    config = {
        "allow_login_shell": False,  # a login shell resets PATH, and loses the venv
        "check_for_update_on_startup": False,
        "cli_auth_credentials_store": "file",
        "analytics": {"enabled": False},
        # Plugins and apps come with the user's account.
        "features": {"plugins": False, "apps": False, "unbounded_connection_retries": False},
        "shell_environment_policy": {"exclude": [KEY]},
        "projects": {str(job.workspace.path): {"trust_level": "trusted"}},
        "mcp_servers": {
            server.name: {**mcp_entry(server), "required": True, "startup_timeout_sec": 60}
            for server in job.workspace.mcp_servers
        },
    }
    if url:
        auth = {"requires_openai_auth": True} if payer.login else {"env_key": KEY}
        provider = {"name": "retort", "base_url": url, "wire_api": "responses", **auth}
        config |= {"model_provider": "retort", "model_providers": {"retort": provider}}
    return config


def pytest_retort_agents() -> list[Agent]:
    return [Codex()]
