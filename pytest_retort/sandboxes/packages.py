"""Programs for a container's platform, from their makers' packages in the user's own indexes."""

from __future__ import annotations

import configparser
import os
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pytest_retort.errors import BenchError, MissingProgram, without_logins
from pytest_retort.process import run_program

INSTALL_SECONDS = 1800
PIP_FILES = ("/etc/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf")
_FINDING = threading.Lock()  # uv asks sysconfig, which two threads must not start at once


@dataclass(frozen=True)
class Platform:
    machine: Literal["x86_64", "aarch64"]
    libc: Literal["gnu", "musl"]

    @property
    def triple(self) -> str:
        return f"{self.machine}-unknown-linux-{self.libc}"

    @property
    def cpu(self) -> str:
        """As npm names it."""
        return "x64" if self.machine == "x86_64" else "arm64"


@dataclass(frozen=True)
class Package:
    """`install` fills a folder here, and returns the command that starts the program from it."""

    name: str
    version: str
    install: Callable[[str, Platform, Path], Sequence[Path]] = field(compare=False)

    @property
    def folder(self) -> Path:
        """In a container, read-only."""
        return Path("/.retort/packages", f"{self.name}-{self.version}")

    @property
    def program(self) -> Path:
        return self.folder / "start" / self.name


def from_npm(platform: Platform, folder: Path, *packages: str) -> Path:
    """Returns `node_modules`. No script runs, since it would build for this machine."""
    libc = "musl" if platform.libc == "musl" else "glibc"
    options = ["--os=linux", f"--cpu={platform.cpu}", f"--libc={libc}", "--force", "--no-save"]
    options += ["--ignore-scripts", "--no-audit", "--no-fund", "--include=optional"]
    try:
        _install(["npm", "install", "--prefix", folder, *options, *packages], packages, folder)
    except MissingProgram:
        raise MissingProgram(
            f"`npm` is needed on this machine to fetch {packages[0]}. Install Node.js."
        ) from None
    return folder / "node_modules"


def from_pypi(folder: Path, *arguments: str) -> None:
    target = ["--target", str(folder), "--python", sys.executable, "--link-mode=copy"]
    run_uv("pip", "install", *target, *arguments, what=arguments[-1])


def run_uv(*arguments: str, what: str) -> None:
    env = dict(os.environ)
    index = env.get("PIP_INDEX_URL") or index_in_pip_files()  # uv reads none of pip's settings
    if index and not env.get("UV_DEFAULT_INDEX"):
        env.setdefault("UV_INDEX_URL", index)
    _install([uv_program(), "--quiet", *arguments], [what], Path("/"), env)


def uv_program() -> Path:
    import uv

    with _FINDING:
        return Path(uv.find_uv_bin())


def index_in_pip_files() -> str:
    settings = configparser.RawConfigParser(strict=False)
    try:
        settings.read(Path(file).expanduser() for file in PIP_FILES)
    except (configparser.Error, UnicodeError):
        return ""
    return settings.get("global", "index-url", fallback="")


def _install(
    command: Sequence[str | Path], what: Sequence[str], cwd: Path, env: dict[str, str] | None = None
) -> None:
    result = run_program(command, cwd=cwd, env=env, timeout=INSTALL_SECONDS)
    if result.returncode:
        said = without_logins(" ".join(result.stderr.split())[-800:]) or "it did not end"
        raise BenchError(f"{', '.join(what)} could not be fetched for the container: {said}")
