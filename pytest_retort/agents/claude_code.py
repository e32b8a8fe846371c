"""The `claude-code` agent: Anthropic's Claude Code CLI."""

from __future__ import annotations

import functools
import hashlib
import json
import math
import re
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_retort.agents.costs.models import canonical_model, is_fast, without_fast
from pytest_retort.agents.costs.prices import overrides_of, price_of
from pytest_retort.agents.driving.cli_agent import CliAgent, Payer, in_container
from pytest_retort.agents.driving.environment import (
    base_url,
    profile_env,
    setting,
    write_mcp_config,
)
from pytest_retort.agents.driving.invocation import Invocation
from pytest_retort.agents.driving.login import RENEWS_SECONDS_EARLY, LoginFile, private_config
from pytest_retort.agents.driving.settings import effort_to_send
from pytest_retort.agents.gateway.access import APIS, Direct, ModelAccess, ThroughGateway
from pytest_retort.agents.logs.claude import ClaudeLog
from pytest_retort.agents.logs.events import Event, amount, parse, text
from pytest_retort.agents.protocol import Agent, Job
from pytest_retort.errors import BenchError, SettingRefused
from pytest_retort.process import run_program
from pytest_retort.values.cell import Cell, Profile

# The models to which the CLI sends only some efforts unchanged.
FEWER_EFFORTS = {
    r"claude-(3|haiku-4|(opus|sonnet)-4(-[01])?$|sonnet-4-5)": (),
    r"claude-opus-4-5": ("low", "medium", "high"),
    r"claude-(opus|sonnet)-4-6": ("low", "medium", "high", "max"),
}
HAS_FAST_MODE = r"claude-opus-(4-8|[5-9])"
EFFORT_VARIABLE = "CLAUDE_CODE_EFFORT_LEVEL"
QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP": "1",
    "ENABLE_CLAUDEAI_MCP_SERVERS": "false",  # the connectors of the user's account
}
# Or it moves to another model after a refusal, an overload or a denied model.
NO_FALLBACK = {
    "CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK": "1",
    "CLAUDE_CODE_DISABLE_MODEL_ACCESS_FALLBACK": "1",
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
}
FLAGS = (
    *("--print", "--verbose", "--output-format", "stream-json", "--no-session-persistence"),
    # Without these two, a live log lacks output tokens and a subagent's last reply.
    *("--include-partial-messages", "--forward-subagent-text"),
    *("--setting-sources", "project", "--strict-mcp-config"),
    *("--permission-mode", "acceptEdits", "--allowedTools", "Bash,Read,Edit,Write"),
)
# Root is refused the flag that skips permissions, so a hook says yes to all that is asked.
ALLOW = {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}

KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
LOGIN_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
CREDENTIALS = (*KEYS, LOGIN_TOKEN)
CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
LOGIN_SERVERS = ("https://platform.claude.com", "https://console.anthropic.com")  # for renewals
STORE = "CLAUDE_SECURESTORAGE_CONFIG_DIR"  # where the login lies, apart from the settings


class ClaudeCode(CliAgent):
    name = "claude-code"
    program = "claude"
    install = "npm install -g @anthropic-ai/claude-code"
    tested_version = "2.1.358"
    reader = ClaudeLog
    efforts = ("low", "medium", "high", "xhigh", "max")

    def claims(self, model: str) -> bool:
        return canonical_model(model).startswith("claude-")

    def honoured_efforts(self, cell: Cell) -> tuple[str, ...]:
        model = canonical_model(cell.model or "")
        fewer = (levels for models, levels in FEWER_EFFORTS.items() if re.match(models, model))
        return next(fewer, self.efforts)

    def prices_itself(self, cell: Cell) -> bool:
        return self.claims(cell.model or "")

    def resolve(self, cell: Cell) -> Cell:
        cell = super().resolve(cell)
        model = canonical_model(cell.model or "")
        if is_fast(model) and not re.match(HAS_FAST_MODE, model):
            raise SettingRefused(
                "model",
                f"Claude Code has no fast mode for {without_fast(model)}.",
                cure="Drop -fast, or use claude-opus-4-8-fast or a later Opus.",
            )
        if effort_to_send(cell) and EFFORT_VARIABLE in (*cell.profile.env, *cell.profile.pass_env):
            raise SettingRefused(
                "effort",
                f"{EFFORT_VARIABLE} in the agent {cell.agent} would override the effort.",
                cure="Remove it from the agent's `env` and `pass_env`.",
            )
        return cell

    def payer(self, cell: Cell) -> Payer:
        profile = cell.profile
        found = _key(profile) if profile.auth != "login" else None
        if found is None and profile.auth != "key":
            found = _login(profile, shares_lock=not in_container(cell))
        return found or Payer.missing(profile, key=KEYS[0], login_command="claude auth login")

    def model_access(self, cell: Cell) -> ModelAccess:
        payer, url = self.payer(cell), base_url(cell.profile, "ANTHROPIC_BASE_URL")
        if payer.env:
            return ThroughGateway(api="anthropic", url=url, keys=payer.env)
        if payer.kind == "login":
            return Direct.to(cell.profile, url or APIS["anthropic"].url, *LOGIN_SERVERS)
        return Direct.to(cell.profile, *_cloud_servers(cell.profile))

    @contextmanager
    def invocation(self, job: Job, program: list[str]) -> Iterator[Invocation]:
        cell, spec = job.cell, job.workspace.spec
        payer, config = self.payer(cell), spec.home / ".claude"
        env = {
            **QUIET,
            **NO_FALLBACK,
            "CLAUDE_CODE_TMPDIR": str(spec.tmp),
            **profile_env(cell.profile),
        }
        env = {name: value for name, value in env.items() if name not in CREDENTIALS}
        env |= {**payer.env, "CLAUDE_CONFIG_DIR": str(config)}
        if url := base_url(cell.profile, "ANTHROPIC_BASE_URL"):
            env["ANTHROPIC_BASE_URL"] = url
        with private_config(config, payer.login) as login:
            if login:
                env[STORE] = str(login.folder)
            elif payer.kind == "login" and not payer.env:
                env |= _open_keychain(cell.profile, spec.home)
            args = [*program, *FLAGS, *_cell_flags(cell), "--settings", json.dumps(_settings(job))]
            if job.workspace.seal:
                args += ["--disallowedTools", "WebSearch,WebFetch"]
            if job.workspace.mcp_servers:
                args += ["--mcp-config", str(write_mcp_config(job.workspace, config))]
            yield Invocation(args=args, env=env, stdin=job.workspace.prompt, login=login)


def _cell_flags(cell: Cell) -> list[str]:
    # Its own budget is right only at list prices. We hold it to the limit in any case.
    at_list_price = not overrides_of(cell) and price_of(cell.model, {})
    values = {
        "--model": cell.model and without_fast(cell.model),
        "--effort": effort_to_send(cell),
        "--max-turns": cell.limits.max_turns,
        "--max-budget-usd": at_list_price and cell.limits.cost_usd,
    }
    return [word for flag, value in values.items() if value for word in (flag, str(value))]


def _settings(job: Job) -> dict[str, Any]:
    allow = f"echo {shlex.quote(json.dumps({'hookSpecificOutput': ALLOW}))}"
    above = [str(folder) for folder in job.workspace.spec.cwd.parents]
    names = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/**")
    settings = {
        "fastMode": is_fast(job.cell.model or ""),
        "hooks": {"PermissionRequest": [{"hooks": [{"type": "command", "command": allow}]}]},
        "sandbox": {"enabled": False},  # it cannot nest in ours
        "claudeMdExcludes": [f"{folder.rstrip('/')}/{name}" for folder in above for name in names],
    }
    if effort := effort_to_send(job.cell):
        settings["env"] = {EFFORT_VARIABLE: effort}  # beats the same in the workspace's settings
    return settings


def _open_keychain(profile: Profile, home: Path) -> dict[str, str]:
    """On macOS, let a CLI whose HOME is private use the login in the user's keychain."""
    link = home / "Library" / "Keychains"
    if not link.is_symlink():
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(Path.home() / "Library" / "Keychains")
    return {STORE: _moved_store(profile)}  # empty names the default entry


def _clouds(profile: Profile) -> list[str]:
    own = profile_env(profile)
    return [name for name in CLOUDS if own.get(name, "0") not in ("", "0", "false")]


def _cloud_servers(profile: Profile) -> list[str]:
    """The model's, and the one that gives out its tokens."""
    env = profile_env(profile)
    aws, google = env.get("AWS_REGION", "us-east-1"), env.get("CLOUD_ML_REGION", "us-east5")
    vertex = "aiplatform" if google == "global" else f"{google}-aiplatform"
    azure = f"{env.get('ANTHROPIC_FOUNDRY_RESOURCE', '')}.services.ai.azure.com"
    hosts = (
        [f"{service}.{aws}.amazonaws.com" for service in ("bedrock-runtime", "bedrock", "sts")],
        [f"{vertex}.googleapis.com", "oauth2.googleapis.com"],
        [azure, "login.microsoftonline.com"],
    )
    return [f"https://{host}" for name in _clouds(profile) for host in hosts[CLOUDS.index(name)]]


def _key(profile: Profile) -> Payer | None:
    own = profile_env(profile)
    if _clouds(profile):
        return Payer(kind="key")
    # A profile's own key stands alone, so that the user's is not sent to a gateway beside it.
    keys = {name: own[name] for name in KEYS if own.get(name)}
    keys = keys or {name: key for name in KEYS if (key := setting(profile, name))}
    return Payer(kind="key", env=keys) if keys else None


def _login(profile: Profile, *, shares_lock: bool) -> Payer | None:
    if token := setting(profile, LOGIN_TOKEN):
        return Payer(kind="login", env={LOGIN_TOKEN: token})
    moved = _moved_store(profile)
    if _from_keychain("Claude Code-credentials", moved) is not None:
        return Payer(kind="login")
    path = Path(moved or "~/.claude").expanduser() / ".credentials.json"
    file = LoginFile(path=path, section="claudeAiOauth", refresh_key="refreshToken")
    if file.read():
        return Payer(kind="login", login=file if shares_lock else replace(file, is_due=_is_due))
    return _console_login(profile)


def _is_due(tokens: Event) -> bool:
    """Whether it would renew them as it starts."""
    return (amount(tokens.get("expiresAt")) or math.inf) / 1000 < time.time() + RENEWS_SECONDS_EARLY


def _console_login(profile: Profile) -> Payer | None:
    """A login to a Console account leaves an API key: in macOS's keychain, or in the settings."""
    path = Path(setting(profile, "CLAUDE_CONFIG_DIR") or "~").expanduser() / ".claude.json"
    key = _from_keychain("Claude Code", _moved_store(profile), "-w")
    with suppress(OSError):
        key = key or text(parse(path.read_bytes()).get("primaryApiKey"))
    return Payer(kind="key", env={KEYS[0]: key}) if key else None


def _moved_store(profile: Profile) -> str:
    return setting(profile, STORE, "CLAUDE_CONFIG_DIR") or ""


@functools.cache
def _from_keychain(service: str, moved_store: str, *options: str) -> str | None:
    """None if there is no such entry. Only the option -w reads its secret."""
    if sys.platform != "darwin":
        return None
    suffix = f"-{hashlib.sha256(moved_store.encode()).hexdigest()[:8]}" if moved_store else ""
    query = ["security", "find-generic-password", "-s", service + suffix, *options]
    try:
        found = run_program(query, timeout=10)
    except BenchError:
        return None
    return None if found.returncode else found.stdout.strip()


def pytest_retort_agents() -> list[Agent]:
    return [ClaudeCode()]
