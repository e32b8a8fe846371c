"""The patches in a run folder: the agent's change, and for a mined task the team's own."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from pytest_retort.errors import BenchError
from pytest_retort.git import plain_git
from pytest_retort.trees import remove
from pytest_retort.values.task import Task
from pytest_retort.workspace.changes import is_unchanged
from pytest_retort.workspace.copying import copy_entry, tree_files
from pytest_retort.workspace.sources import lay_solution

WORK_PATCH = "work.patch"
REFERENCE_PATCH = "team-change.patch"


def make_patch(before: Path, after: Path, paths: Iterable[PurePosixPath], scratch: Path) -> bytes:
    """What `git apply` needs to turn these files of one tree into those of the other."""
    sides, files = scratch / "patch-sides", list(paths)
    try:
        for side, source in (("a", before), ("b", after)):
            (sides / side).mkdir(parents=True, exist_ok=True)
            for path in files:
                if os.path.lexists(source / path):
                    copy_entry(source, sides / side, path)
        output = f"--output={sides.resolve() / 'patch'}"
        options = ("--no-index", "--no-prefix", "--no-renames", "--binary", output)
        result = plain_git("diff", *options, "a", "b", cwd=sides)
        if result.returncode not in (0, 1):
            raise BenchError(f"git could not write the patch: {result.stderr.strip()}")
        return (sides / "patch").read_bytes()
    finally:
        remove(sides)


def lay_reference(task: Task, language: str, baseline: Path, target: Path) -> list[PurePosixPath]:
    """Writes the files that the reference solution changes. Returns them, and those it removes."""
    solution = task.solutions["reference"]
    for edit in solution.edits:
        copy_entry(baseline, target, PurePosixPath(edit.file))
    lay_solution(task, solution.name, language, target)
    files = [*tree_files(target), *map(PurePosixPath, solution.remove)]
    return [file for file in files if not is_unchanged(target, baseline, file)]


def keep_reference(task: Task, language: str, baseline: Path, folder: Path) -> None:
    """In the run folder, which no box can see, since the task may be gone when a report is made."""
    laid = folder / "team-change"
    try:
        laid.mkdir(exist_ok=True)
        files = lay_reference(task, language, baseline, laid)
        (folder / REFERENCE_PATCH).write_bytes(make_patch(baseline, laid, files, folder))
    finally:
        remove(laid)
