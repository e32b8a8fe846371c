"""An environment in which nothing can reach a real model, a real login or the machine's agents."""

import functools
import os
import shlex
import socket
import sys
from pathlib import Path

import pytest

from tests.support.programs import TOOLS, missing

AGENT_PROGRAMS = ("claude", "codex", "gemini", "opencode", "omp", "hermes")
AGENTS_BIN = TOOLS / "agents" / "bin"
CACHE = TOOLS / "cache"
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"  # no build here is long enough to optimise

# As they were before any test changed them.
OUTER_ENV = dict(os.environ)
OUTER_HOME = Path.home()

KEPT_NAMES = {
    *("LANG", "TERM", "TZ", "TMPDIR", "USER", "LOGNAME", "SHELL", "CI"),
    *("PYTHONUNBUFFERED",),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"),
    *("GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"),
    *("GOROOT", "GOPROXY", "GOSUMDB", "GOFLAGS", "GOTOOLCHAIN", "GOENV"),
    *("JAVA_HOME", "DEVELOPER_DIR", "SDKROOT", "PLAYWRIGHT_BROWSERS_PATH"),
}
KEPT_PREFIXES = (
    *("LC_", "RETORT_", "PIP_", "UV_", "NPM_CONFIG_", "COREPACK_", "PYENV_", "RUSTUP_"),
    *("DOTNET_", "HEX_", "HF_HUB_"),
)
# Toolchains look for these under HOME, which is about to change.
TOOLCHAIN_PLACES = {
    "PYENV_ROOT": ".pyenv",
    "RUSTUP_HOME": ".rustup",
    "GOENV": ".config/go/env",
    "NPM_CONFIG_USERCONFIG": ".npmrc",
    "PIP_CONFIG_FILE": ".config/pip/pip.conf",
    "UV_CONFIG_FILE": ".config/uv/uv.toml",
}
CACHES = {
    "RETORT_CACHE": "retort",
    "UV_CACHE_DIR": "uv",
    "PIP_CACHE_DIR": "pip",
    "NPM_CONFIG_CACHE": "npm",
    "GOMODCACHE": "go-mod",
    "GOCACHE": "go-build",
    "CARGO_HOME": "cargo",
    "MPLCONFIGDIR": "matplotlib",
}
DUMMY_KEYS = {
    "ANTHROPIC_API_KEY": "dummy-anthropic-key",
    "OPENAI_API_KEY": "dummy-openai-key",
    "GEMINI_API_KEY": "dummy-gemini-key",
}


def hermetic_env(home, *, real_agents=False):
    """The whole environment for a test. With `real_agents`, the project's own CLIs are on PATH."""
    home = Path(home)
    env = {name: value for name, value in OUTER_ENV.items() if _is_kept(name)}
    for name, place in TOOLCHAIN_PLACES.items():
        if (OUTER_HOME / place).exists():
            env.setdefault(name, str(OUTER_HOME / place))
    env |= {name: str(CACHE / folder) for name, folder in CACHES.items()}
    if current := os.environ.get("PYTEST_CURRENT_TEST"):  # pytest expects to find it again
        env["PYTEST_CURRENT_TEST"] = current
    first = [AGENTS_BIN] if real_agents else []
    path = [*first, _lay_tripwires(home), Path(sys.executable).parent, OUTER_ENV["PATH"]]
    return {
        **env,
        **DUMMY_KEYS,
        "HOME": str(home),
        "DOCKER_HOST": "unix:///nonexistent/docker.sock",
        "PATH": os.pathsep.join(map(str, path)),
        "MAVEN_OPTS": f"{QUICK_JVM} -Dmaven.repo.local={CACHE / 'maven'}",
        "ANTHROPIC_BASE_URL": refusing_url(),
        "OPENAI_BASE_URL": f"{refusing_url()}/v1",
        "GOOGLE_GEMINI_BASE_URL": refusing_url(),
    }


def assert_no_tripwire(home):
    tripped = _tripwires(home) / "tripped"
    if tripped.exists():
        pytest.fail(
            f"The test started an agent CLI without real_agents():\n{tripped.read_text()}",
            pytrace=False,
        )


def real_agents(monkeypatch, *programs):
    """Put the project's own CLIs first on PATH. Those named must be installed."""
    for program in programs:
        if not (AGENTS_BIN / program).exists():
            missing(f"{program} is not installed: run scripts/install-agents")
    monkeypatch.setenv("PATH", str(AGENTS_BIN), prepend=os.pathsep)


def no_agents(monkeypatch, scratch):
    """Make PATH that of a machine with no agent CLI, and so with no tripwire either."""
    folders = [Path(entry) for entry in os.environ["PATH"].split(os.pathsep)]
    for index, folder in enumerate(folders):
        if any((folder / program).exists() for program in AGENT_PROGRAMS):
            folders[index] = Path(scratch) / f"path-{index}"
            folders[index].mkdir(parents=True)
            for program in folder.iterdir():
                if program.name not in AGENT_PROGRAMS:
                    (folders[index] / program.name).symlink_to(program)
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))


def refusing_url():
    """A loopback address of our own, at which nothing listens."""
    return f"http://127.0.0.1:{_held_socket().getsockname()[1]}"


@functools.cache
def _held_socket():
    held = socket.socket()
    held.bind(("127.0.0.1", 0))
    return held


def _is_kept(name):
    return name.upper() in KEPT_NAMES or name.upper().startswith(KEPT_PREFIXES)


def _tripwires(home):
    return Path(home) / ".tripwires"


def _lay_tripwires(home):
    folder = _tripwires(home)
    folder.mkdir(parents=True, exist_ok=True)
    for program in AGENT_PROGRAMS:
        (folder / program).write_text(
            "#!/bin/sh\n"
            f'echo "{program} $*" >> {shlex.quote(str(folder / "tripped"))}\n'
            f'echo "{program}: this is a tripwire, not the program" >&2\n'
            "exit 97\n"
        )
        (folder / program).chmod(0o755)
    return folder
