"""Asks the package `swebench`, in a child process: it is slow to import, and loads .env files."""

from __future__ import annotations

import json
import sys
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from pytest_retort.errors import BenchError, MissingProgram
from pytest_retort.process import run_program

CHILD = Path(__file__).with_name("inside") / "ask.py"
# Version 5 wants a row to bring its image and script. This is the last that makes them itself.
CLASSIC = "swebench==4.1.0"
SECONDS = 1800
INSTALL = 'Install our extra `swebench`, as with: pip install ".[swebench]"'


def installed_version() -> str:
    try:
        found = version("swebench")
    except PackageNotFoundError:
        raise MissingProgram(f"SWE-bench rows need the package swebench. {INSTALL}") from None
    if not found.startswith("5."):
        raise MissingProgram(f"SWE-bench rows need swebench 5, and this is {found}. {INSTALL}")
    return found


def ask(question: str, about: object, *, classic: bool = False) -> Any:
    """`question` names a function of inside/ask.py. uv fetches the classic version, once."""
    python: list[str | Path] = [sys.executable]
    if classic:
        import uv

        python = [uv.find_uv_bin(), "run", "--quiet", "--isolated", "--no-project"]
        python += ["--python", sys.executable, "--with", CLASSIC, "python"]
    result = run_program([*python, "-P", CHILD, question], input=json.dumps(about), timeout=SECONDS)
    if result.returncode:
        said = " ".join(result.stderr.strip().splitlines()[-3:])
        raise BenchError(f"{CLASSIC if classic else 'swebench'} could not be asked: {said}")
    return json.loads(result.stdout.splitlines()[-1])
