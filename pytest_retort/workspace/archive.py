"""Keeping the work in the run folder, and laying it down again."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath
from typing import Any

from pytest_retort.errors import BenchError
from pytest_retort.git import plain_git
from pytest_retort.languages.authored import walk
from pytest_retort.workspace.changes import is_unchanged, removed_files
from pytest_retort.workspace.copying import clear_place, copy_entry, lay_over, plain_mode, remove
from pytest_retort.workspace.layout import Workspace
from pytest_retort.workspace.prompt import PROMPT_FILE

MAX_FILE_BYTES = 20_000_000
MAX_ARCHIVE_BYTES = 200_000_000
MAX_ARCHIVE_FILES = 20_000
EXECUTABLE_MAGIC = (b"\x7fELF", b"\xcf\xfa\xed\xfe")
NEVER_NEEDED = (".git", "__pycache__")
MANIFEST = "archive.json"


def archive_work(
    work: Path,
    baseline: Path,
    folder: Path,
    *,
    only_changes: bool,
    redact: Callable[[bytes], bytes] = bytes,
) -> None:
    """Write `work/` and its manifest into a run folder; with `only_changes`, a patch too."""
    target = folder / "work"
    remove(target)
    target.mkdir()
    left_out: dict[str, str] = {}
    kept: list[PurePosixPath] = []
    room = MAX_ARCHIVE_BYTES
    entries = list(walk(work, baseline))
    folders = {path: own for path, entry, own in entries if entry.is_dir(follow_symlinks=False)}
    # Small files first: when the room runs out, it is data that is lost and not source.
    for size, path in sorted(
        (entry.stat(follow_symlinks=False).st_size, path)
        for path, entry, is_authored in entries
        if is_authored and path not in folders
    ):
        if only_changes and is_unchanged(work, baseline, path):
            continue
        if len(kept) == MAX_ARCHIVE_FILES or room < size <= MAX_FILE_BYTES:
            left_out["…"] = "this and more: the archive is full"
            break
        if reason := _keep(work, path, target, size, redact):
            left_out[str(path)] = reason
        else:
            kept.append(path)
            room -= size
    removed = removed_files(work, baseline)
    if only_changes:
        _write_patch(baseline, folder, kept + removed)
    empty = {path for path in folders if folders[path] and not (baseline / path).is_dir()}
    empty -= {parent for path in kept for parent in path.parents}
    generated = [path for path in folders if not folders[path] and path.name not in NEVER_NEEDED]
    manifest = {
        "removed": [str(path) for path in removed],
        "left_out": left_out,
        "empty_folders": sorted(map(str, empty))[:MAX_ARCHIVE_FILES],
        "generated_folders": sorted(map(str, generated))[:MAX_ARCHIVE_FILES],
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1))


def restore_work(folder: Path, workspace: Workspace) -> None:
    """Turn a fresh workspace of the same task into the archived one."""
    manifest = _manifest(folder)
    for path in _inner_paths(manifest["removed"]):
        clear_place(workspace.path, path)
    lay_over(folder / "work", workspace.path)
    for path in _inner_paths(manifest.get("empty_folders", ())):
        if not (workspace.path / path).is_dir():
            clear_place(workspace.path, path).mkdir()
    # A second try has a prompt of its own.
    copy_entry(workspace.baseline, workspace.path, PurePosixPath(PROMPT_FILE))


def not_archived(folder: Path) -> list[PurePosixPath]:
    """The files and folders that the work had, and its archive lacks."""
    manifest = _manifest(folder)
    return _inner_paths([*manifest.get("left_out", ()), *manifest.get("generated_folders", ())])


def _manifest(folder: Path) -> Any:
    try:
        return json.loads((folder / MANIFEST).read_text())
    except (OSError, ValueError) as error:
        raise BenchError(f"{folder} holds no whole archive of the work") from error


def _inner_paths(names: Iterable[str]) -> list[PurePosixPath]:
    paths = map(PurePosixPath, names)
    return [path for path in paths if not path.is_absolute() and ".." not in path.parts]


def _keep(
    work: Path, path: PurePosixPath, target: Path, size: int, redact: Callable[[bytes], bytes]
) -> str | None:
    """Archive one entry, or say why not."""
    file = work / path
    if file.is_symlink():
        leads_to = Path(os.path.realpath(file))
        if not leads_to.is_relative_to(work.resolve()) or not leads_to.exists():
            return "a link that leads out of the work, or nowhere"
        clear_place(target, path).symlink_to(os.path.relpath(leads_to, file.parent.resolve()))
        return None
    if not file.is_file():
        return "not a regular file"
    if size > MAX_FILE_BYTES:
        return f"larger than {MAX_FILE_BYTES // 1_000_000} MB"
    try:
        data = file.read_bytes()
    except PermissionError:
        return "not readable"
    if data.startswith(EXECUTABLE_MAGIC):
        return "a compiled program"
    copy = clear_place(target, path)
    copy.write_bytes(redact(data))
    copy.chmod(plain_mode(file))
    return None


def _write_patch(baseline: Path, folder: Path, paths: list[PurePosixPath]) -> None:
    """`git apply work.patch` repeats the change in the task's repository."""
    sides = folder / "patch-sides"
    try:
        for side, source in (("a", baseline), ("b", folder / "work")):
            (sides / side).mkdir(parents=True, exist_ok=True)
            for path in paths:
                if os.path.lexists(source / path):
                    copy_entry(source, sides / side, path)
        output = f"--output={folder.resolve() / 'work.patch'}"
        options = ("--no-index", "--no-prefix", "--no-renames", "--binary", output)
        result = plain_git("diff", *options, "a", "b", cwd=sides)
        if result.returncode not in (0, 1):
            raise BenchError(f"git could not write the patch: {result.stderr.strip()}")
    finally:
        remove(sides)
