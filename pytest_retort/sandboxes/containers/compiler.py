"""Compiles the supervisor for an engine's processor, once, with Zig's own package from PyPI."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from pytest_retort.digests import digest, file_digest
from pytest_retort.errors import BenchError
from pytest_retort.process import run_program
from pytest_retort.sandboxes.containers.engine import one_at_a_time
from pytest_retort.sandboxes.packages import from_pypi
from pytest_retort.task.git_store import cache_root
from pytest_retort.trees import temporary_folder

SOURCES = Path(__file__).with_name("supervisor")
ZIG = "ziglang==0.17.*"
MACHINES = {"x86_64": "x86_64", "amd64": "x86_64", "aarch64": "aarch64", "arm64": "aarch64"}


def supervisor_name(architecture: str) -> str:
    if architecture not in MACHINES:
        raise BenchError(f"The docker sandbox needs an x86-64 or ARM64 engine, not {architecture}.")
    sources = [file_digest(file) for file in sorted(SOURCES.glob("*.[ch]"))]
    return f"supervisor-{MACHINES[architecture]}-{digest(sources)}"


def compiled_supervisor(architecture: str) -> Path:
    program = cache_root() / "docker" / supervisor_name(architecture)
    with one_at_a_time(program.name):
        if not program.exists():
            _compile(MACHINES[architecture], program)
    return program


def _compile(machine: str, program: Path) -> None:
    draft = program.with_suffix(".draft")
    with temporary_folder() as folder:
        from_pypi(folder, ZIG)
        caches = {f"ZIG_{scope}_CACHE_DIR": str(folder / "cache") for scope in ("GLOBAL", "LOCAL")}
        options = ["-target", f"{machine}-linux-musl", "-Os", "-s", "-static", "-o", str(draft)]
        result = run_program(
            [folder / "ziglang" / "zig", "cc", *options, *sorted(SOURCES.glob("*.c"))],
            env={**caches, **os.environ},
        )
    if result.returncode:
        raise BenchError(f"The containers' supervisor did not compile: {result.stderr[-1000:]}")
    draft.rename(program)


if __name__ == "__main__":
    print(compiled_supervisor(sys.argv[1]))
