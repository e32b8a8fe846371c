"""Finds an agent's or a tool's program on this machine, and what a box must see to run it."""

from __future__ import annotations

import functools
import os
import re
import shutil
import tempfile
from pathlib import Path

from pytest_retort.errors import BenchError
from pytest_retort.process import run_program
from pytest_retort.sandboxes.protocol import Mount

_VERSION = re.compile(r"\d+(?:\.\d+)+")
_RUNTIME = re.compile(rb"#!/usr/bin/env (node|bun)")
PROBE_SECONDS = 60


def locate(program: str, folder: Path) -> Path | None:
    """A bare name is looked up on PATH. A relative path starts at `folder`."""
    if os.sep not in program:
        found = shutil.which(program)
        return Path(found).absolute() if found else None
    path = Path(os.path.normpath(folder.absolute() / Path(program).expanduser()))
    return path if path.is_file() and os.access(path, os.X_OK) else None


def start_args(program: Path) -> list[str]:
    """The command that starts this very installation, whatever PATH is inside the box."""
    real = program.resolve()
    runtime = _runtime_for(real)
    return [str(runtime), str(real)] if runtime else [str(real)]


def program_mounts(program: Path) -> tuple[Mount, ...]:
    real = program.resolve()
    packages = [folder for folder in real.parents if folder.name == "node_modules"]
    venvs = [folder for folder in real.parents[:2] if (folder / "pyvenv.cfg").is_file()]
    paths = [(packages or venvs or [real])[-1]]
    if venvs:
        paths.append((venvs[-1] / "bin" / "python").resolve().parents[1])
    if runtime := _runtime_for(real):
        paths.append(runtime)
    return tuple(Mount(path=path) for path in paths)


def version_of(program: Path) -> str | None:
    """Ask the program that will run. The answer is kept until its file changes."""
    real = program.resolve()
    return _probe(real, real.stat().st_mtime_ns)


def version_key(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split("."))


@functools.cache
def _probe(program: Path, changed: int) -> str | None:
    # An empty HOME: some CLIs write to theirs even when asked for their version.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        try:
            answer = run_program(
                [*start_args(program), "--version"],
                env={"PATH": os.environ.get("PATH", os.defpath), "HOME": home},
                cwd=Path(home),
                timeout=PROBE_SECONDS,
            )
        except BenchError:
            return None
    version = _VERSION.search(answer.stdout)
    return version[0] if version and not answer.returncode else None


def _runtime_for(program: Path) -> Path | None:
    try:
        with program.open("rb") as file:
            first_line = file.readline(100).strip()
    except OSError:
        return None
    named = _RUNTIME.fullmatch(first_line)
    runtime = shutil.which(named[1].decode()) if named else None
    return Path(runtime).resolve() if runtime else None
