"""The `codex` agent: OpenAI's Codex CLI."""

from __future__ import annotations

import base64
import json
import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomli_w

from pytest_retort.agents.costs.models import canonical_model
from pytest_retort.agents.driving.cli_agent import CliAgent, Payer
from pytest_retort.agents.driving.environment import base_url, mcp_entry, profile_env, setting
from pytest_retort.agents.driving.invocation import Invocation
from pytest_retort.agents.driving.login import RENEWS_SECONDS_EARLY, LoginFile, private_config
from pytest_retort.agents.driving.settings import effort_to_send
from pytest_retort.agents.gateway.access import Direct, ModelAccess, ThroughGateway
from pytest_retort.agents.logs.codex import CodexLog, Rollouts
from pytest_retort.agents.logs.events import Event, amount, parse, text
from pytest_retort.agents.logs.files import read_untrusted
from pytest_retort.agents.protocol import Agent, Job
from pytest_retort.errors import SettingRefused
from pytest_retort.values.cell import Cell

KEY = "CODEX_API_KEY"
KEYS = (KEY, "OPENAI_API_KEY")
LOGIN_SERVERS = ("https://chatgpt.com", "https://auth.openai.com")
LEVELS = ("low", "medium", "high", "xhigh", "max")
# From OpenAI's documentation. The first pattern that fits a model holds.
EFFORTS = {
    r"gpt-[34]|gpt-5[\d.]*-chat|o1-(mini|preview)": (),
    r"gpt-5-pro": ("high",),
    r"gpt-5\.[1-5]-pro": LEVELS[1:4],
    r"gpt-5\.1-codex-max|gpt-5\.[2-5]-codex": LEVELS[:4],
    r"gpt-5(\.1)?-codex|codex-|o\d|gpt-oss": LEVELS[:3],
    r"gpt-5(-|$)": ("minimal", *LEVELS[:3]),
    r"gpt-5\.1\b": ("none", *LEVELS[:3]),
    r"gpt-5\.[2-5]\b": ("none", *LEVELS[:4]),
    r"gpt-5\.6\b|gpt-6-(sol|luna)|gpt-6\.1-terra": ("none", *LEVELS),
    r"gpt-[5-9]": LEVELS,
}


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
        """Those that OpenAI's API takes. Codex sends `ultra` as `xhigh` or `max`."""
        model = canonical_model(cell.model or "gpt-6")
        listed = (levels for models, levels in EFFORTS.items() if re.match(models, model))
        return next(listed, self.efforts[:-1])

    def resolve(self, cell: Cell) -> Cell:
        servers = cell.task.container.mcp_servers if cell.task.container else ()
        if any(server.transport == "sse" for server in servers):
            raise SettingRefused(
                "agent",
                f"Codex cannot use the MCP server of {cell.task.name}: its transport is sse.",
                cure="Skip that task, or `exclude` it for this agent.",
            )
        return super().resolve(cell)

    def payer(self, cell: Cell) -> Payer:
        profile = cell.profile
        home = Path(setting(profile, "CODEX_HOME") or "~/.codex").expanduser()
        login = LoginFile(
            path=home / "auth.json",
            section="tokens",
            refresh_key="refresh_token",
            also=("auth_mode", "last_refresh"),
            is_due=_is_due,
        )
        key = setting(profile, *KEYS)
        if not key and (profile.auth == "key" or not login.read()):
            key = text(parse(read_untrusted(login.path.resolve())).get("OPENAI_API_KEY"))
        if key and profile.auth != "login":
            return Payer(kind="key", env={KEY: key})
        if profile.auth != "key" and login.read():
            return Payer(kind="login", login=login)
        return Payer.missing(profile, key="OPENAI_API_KEY", login_command="codex login")

    def model_access(self, cell: Cell) -> ModelAccess:
        payer, url = self.payer(cell), base_url(cell.profile, "OPENAI_BASE_URL")
        if payer.env:
            return ThroughGateway(api="openai", url=url, keys=payer.env)
        return Direct.to(cell.profile, url, *LOGIN_SERVERS) if payer.login else Direct()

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
        if job.workspace.seal:
            args += ["-c", 'web_search="disabled"', "-c", "features.image_generation=false"]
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
                side_files=[home / "sessions"],
                login=login,
            )


def _is_due(tokens: Event) -> bool:
    """Whether Codex would renew the access token, a JWT, as it starts."""
    try:
        _, payload, _ = text(tokens.get("access_token")).split(".")
        claims = parse(base64.urlsafe_b64decode(f"{payload}=="))
    except ValueError:
        return False
    return (amount(claims.get("exp")) or math.inf) < time.time() + RENEWS_SECONDS_EARLY


def _config(job: Job, url: str | None, payer: Payer) -> dict[str, Any]:
    config = {
        "allow_login_shell": False,  # a login shell resets PATH, and loses the venv
        "check_for_update_on_startup": False,
        "cli_auth_credentials_store": "file",
        "analytics": {"enabled": False},
        # Plugins and apps come with the user's account.
        "features": {"plugins": False, "apps": False, "unbounded_connection_retries": False},
        "shell_environment_policy": {"exclude": [KEY]},
        "projects": {str(job.workspace.spec.cwd): {"trust_level": "trusted"}},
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
