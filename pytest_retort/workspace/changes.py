"""What the agent changed, against the files that it was given."""

from __future__ import annotations

import filecmp
from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from pytest_retort.languages.authored import authored_files
from pytest_retort.workspace.copying import tree_files
from pytest_retort.workspace.layout import Workspace

MAX_TEXT_BYTES = 5_000_000  # nobody writes more than this in one file


@dataclass(frozen=True, kw_only=True)
class Change:
    path: PurePosixPath
    kind: Literal["added", "changed", "removed"]
    lines: int | None  # non-blank lines that are new; None if the file is not text


def changes(workspace: Workspace) -> list[Change]:
    found = changes_in(workspace.path, workspace.baseline)
    return [change for change in found if not workspace.is_tooling(change.path)]


def changes_in(work: Path, baseline: Path) -> list[Change]:
    found = [
        _change(work, baseline, path)
        for path in authored_files(work, baseline)
        if not is_unchanged(work, baseline, path)
    ]
    found += [Change(path=path, kind="removed", lines=0) for path in removed_files(work, baseline)]
    return found


def is_unchanged(work: Path, baseline: Path, path: PurePosixPath) -> bool:
    now, before = work / path, baseline / path
    try:
        if now.is_symlink() or before.is_symlink():
            return now.readlink() == before.readlink()
        return filecmp.cmp(now, before, shallow=False)
    except OSError:
        return False


def removed_files(work: Path, baseline: Path) -> list[PurePosixPath]:
    return [path for path in tree_files(baseline) if _is_gone(work / path)]


def _is_gone(file: Path) -> bool:
    try:
        return not file.is_symlink() and not file.is_file()
    except PermissionError:
        return False


def _change(work: Path, baseline: Path, path: PurePosixPath) -> Change:
    existed = (baseline / path).is_file()
    now = non_blank_lines(work / path)
    before = non_blank_lines(baseline / path) if existed else None
    return Change(
        path=path,
        kind="changed" if existed else "added",
        lines=None if now is None else (now - (before or Counter())).total(),
    )


def non_blank_lines(file: Path) -> Counter[bytes] | None:
    try:
        if file.stat().st_size > MAX_TEXT_BYTES:
            return None
        data = file.read_bytes()
    except OSError:
        return None
    if b"\0" in data:
        return None
    return Counter(line.rstrip() for line in data.splitlines() if line.strip())
