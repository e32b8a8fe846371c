"""One run of a task's verifier in the container, and the files that it leaves."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass
from pathlib import Path

from pytest_retort.scoring.verifier.rewards import JSON_FILE, TEXT_FILE
from pytest_retort.values.cell import Cell
from pytest_retort.workspace.containers.layout import ContainerWorkspace
from pytest_retort.workspace.containers.provision import container_task
from pytest_retort.workspace.containers.scripts import LOGS, TESTS, command, put_in
from pytest_retort.workspace.containers.variables import filled

FOLDER, OUTPUT = LOGS / "verifier", "test-stdout.txt"
MAX_FILE_BYTES, MAX_BYTES = 20_000_000, 50_000_000
FORGERY_SECONDS = 1.5
# What the agent wrote there must neither be taken for a result, nor be loaded by the tests.
CLEAR = f'[ ! -L {LOGS} ] || rm {LOGS}; rm -rf -- {FOLDER} "$@" && mkdir -p -m 777 {FOLDER}'
WATCH = f"""
cd {FOLDER} && rm -f {JSON_FILE} {TEXT_FILE} && sleep {FORGERY_SECONDS} || exit
[ ! -e {JSON_FILE} ] && [ ! -e {TEXT_FILE} ] || echo written
"""


@dataclass(frozen=True, kw_only=True)
class VerifierRun:
    output: str
    timed_out: bool
    files: dict[str, str]  # by name, the text of the reward and report files


def run_verifier(cell: Cell, workspace: ContainerWorkspace) -> VerifierRun:
    task, has_tests = container_task(cell), workspace.shell(f"[ ! -e {TESTS} ] || echo yes")
    changes = workspace.container.changes() if has_tests else {}  # which is slow
    added = [path for path in changes if changes[path] == "added" and path.is_relative_to(TESTS)]
    workspace.shell(CLEAR, *(path for path in added if path.parent not in added))
    put_in(workspace, task.verifier, TESTS)
    with workspace.acting_as(task.verifier_user).open() as box:
        result = box.run(
            command(task.verifier, TESTS, FOLDER / OUTPUT),
            env=workspace.without_keys(filled(task.verifier.env, cell)),
            timeout=task.verifier_timeout_seconds,
        )
    with tempfile.TemporaryDirectory(prefix="retort-") as copy:
        left = workspace.container.copy_out(
            FOLDER, Path(copy), max_file_bytes=MAX_FILE_BYTES, max_bytes=MAX_BYTES
        )
        files = dict(left) | {
            file.name: file.read_text(encoding="utf-8-sig", errors="replace")
            for file in Path(copy).iterdir()
            if file.suffix in (".json", ".txt") and file.is_file() and not file.is_symlink()
        }
    whole = files.pop(OUTPUT, "")
    output = (result.stdout if OUTPUT in left or not whole else whole) + result.stderr
    return VerifierRun(output=output, timed_out=result.timed_out, files=files)


def rewards_come_back(workspace: ContainerWorkspace) -> bool:
    """Whether a program that the agent left running writes rewards of its own."""
    return bool(workspace.left_running() and workspace.shell(WATCH))
