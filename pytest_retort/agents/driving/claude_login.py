"""Finds what pays for Claude Code: a key, a cloud account, or the user's login."""

from __future__ import annotations

import functools
import hashlib
import sys
from pathlib import Path

from pytest_retort.agents.driving.cli import Payer
from pytest_retort.agents.driving.environment import profile_env, setting
from pytest_retort.agents.driving.login import LoginFile
from pytest_retort.agents.logs.events import parse, text
from pytest_retort.errors import BenchError
from pytest_retort.process import run_program
from pytest_retort.values.cell import Profile

KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
LOGIN_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
CREDENTIALS = (*KEYS, LOGIN_TOKEN)
CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
STORE = "CLAUDE_SECURESTORAGE_CONFIG_DIR"  # where the login lies, apart from the settings


def payer(profile: Profile) -> Payer:
    found = _key(profile) if profile.auth != "login" else None
    if found is None and profile.auth != "key":
        found = _login(profile)
    return found or Payer.missing(profile, key=KEYS[0], login_command="claude auth login")


def open_keychain(profile: Profile, home: Path) -> dict[str, str]:
    """On macOS, let a CLI whose HOME is private use the login in the user's keychain."""
    link = home / "Library" / "Keychains"
    if not link.is_symlink():
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(Path.home() / "Library" / "Keychains")
    return {STORE: _moved_store(profile)}  # empty names the default entry


def _key(profile: Profile) -> Payer | None:
    own = profile_env(profile)
    if any(own.get(name, "0") not in ("", "0", "false") for name in CLOUDS):
        return Payer(kind="key")
    # A profile's own key stands alone, so that the user's is not sent to a gateway beside it.
    keys = {name: own[name] for name in KEYS if own.get(name)}
    keys = keys or {name: key for name in KEYS if (key := setting(profile, name))}
    return Payer(kind="key", env=keys) if keys else None


def _login(profile: Profile) -> Payer | None:
    if token := setting(profile, LOGIN_TOKEN):
        return Payer(kind="login", env={LOGIN_TOKEN: token})
    moved = _moved_store(profile)
    if sys.platform == "darwin" and _in_keychain(moved):
        return Payer(kind="login")
    path = Path(moved or "~/.claude").expanduser() / ".credentials.json"
    file = LoginFile(path=path, section="claudeAiOauth", refresh_key="refreshToken")
    if file.read():
        return Payer(kind="login", login=file)
    return _console_login(profile)


def _console_login(profile: Profile) -> Payer | None:
    """A login to a Console account leaves an API key among the CLI's settings."""
    path = Path(setting(profile, "CLAUDE_CONFIG_DIR") or "~").expanduser() / ".claude.json"
    try:
        key = text(parse(path.read_bytes()).get("primaryApiKey"))
    except OSError:
        return None
    return Payer(kind="key", env={KEYS[0]: key}) if key else None


def _moved_store(profile: Profile) -> str:
    return setting(profile, STORE, "CLAUDE_CONFIG_DIR") or ""


@functools.cache
def _in_keychain(moved_store: str) -> bool:
    """Asks only whether the entry exists, which needs no password."""
    suffix = f"-{hashlib.sha256(moved_store.encode()).hexdigest()[:8]}" if moved_store else ""
    query = ["security", "find-generic-password", "-s", f"Claude Code-credentials{suffix}"]
    try:
        return run_program(query, timeout=10).returncode == 0
    except BenchError:
        return False
