"""A project whose agent only sleeps and whose score is a given, so that pytest's part shows."""

from __future__ import annotations

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

CONFTEST = """
import pytest

from pytest_retort import Language, RequirementResult, Score, SuiteResult


class Shell(Language):
    name = title = "shell"
    version_command = ("echo", "1")

    def run_tests(self, site, request):
        return SuiteResult()


def pytest_retort_languages():
    return [Shell()]
"""
NO_SCORING = """

@pytest.fixture
def retort_score(retort_attempt):
    return Score(tests_required=False, requirements=(RequirementResult(id="R", text="", met=True),))
"""
TASK = "name: nap\nprompt: Take a nap.\nlanguages: [shell]\nown_tests: optional\n"
CHECK = "def test_rested(solution):\n    assert (solution.path / 'rested').exists()\n"


def write_project(folder: Path, script: str, *, scored: bool = False, **keys: Any) -> None:
    (folder / "nap" / "checks").mkdir(parents=True, exist_ok=True)
    (folder / "nap" / "task.yaml").write_text(TASK)
    (folder / "nap" / "checks" / "test_nap.py").write_text(CHECK)
    (folder / "conftest.py").write_text(CONFTEST + ("" if scored else NO_SCORING))
    matrix = {
        "tasks": ["./nap"],
        "sandbox": "local",
        "workspace_root": str(folder.with_name(f"{folder.name}-workspaces")),
        "agents": {"sleeper": {"kind": "command", "command": ["sh", "-c", script]}},
        **keys,
        "factors": {"agent": "sleeper", **keys.get("factors", {})},
    }
    (folder / "m.yaml").write_text(json.dumps(matrix))


def start_pytest(folder: Path, *args: str) -> subprocess.Popen[bytes]:
    with (folder / "output.log").open("ab") as log:
        return subprocess.Popen(
            [sys.executable, "-m", "pytest", *args],
            cwd=folder,
            env={**os.environ, "PYTEST_ADDOPTS": "-p no:anyio -p no:hypothesispytest"},
            stdout=log,
            stderr=log,
        )


def run_pytest(folder: Path, *args: str) -> None:
    if start_pytest(folder, *args).wait():
        raise SystemExit((folder / "output.log").read_text()[-4000:])


def query(folder: Path, sql: str) -> list[Any]:
    with closing(sqlite3.connect(folder / ".retort" / "results.db")) as database:
        return database.execute(sql).fetchall()
