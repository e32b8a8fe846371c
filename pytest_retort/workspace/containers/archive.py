"""The changed files of a container's working folder: taking them out, and laying them in again."""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.task_container import Change
from pytest_retort.trees import remove
from pytest_retort.values.verdict import POORER_COPY
from pytest_retort.workspace.archive import (
    MAX_ARCHIVE_BYTES,
    MAX_FILE_BYTES,
    not_archived,
    removed_by_work,
    restore_files,
    ways_poorer,
)
from pytest_retort.workspace.changes import changes
from pytest_retort.workspace.containers.fresh import fresh_container
from pytest_retort.workspace.containers.layout import ContainerWorkspace
from pytest_retort.workspace.containers.scripts import LOGS, SOLUTION, STARTED
from pytest_retort.workspace.copying import copy_entry, tree_files
from pytest_retort.workspace.layout import Workspace

RECORD = "container.json"
PATHS_LISTED = 200
LIMITS: dict[str, Any] = {"max_file_bytes": MAX_FILE_BYTES, "max_bytes": MAX_ARCHIVE_BYTES}
CACHES = {"__pycache__", ".cache", ".pytest_cache"}
INSTALLED = {".git", "node_modules", "site-packages"}
# Where the working folder is / itself, these hold what a package manager did.
SYSTEM = {"bin", "boot", "dev", "lib", "lib64", "proc", "run", "sbin", "sys", "usr", "var"}
WRITTEN = f"""
find "$1" -xdev -type f -cnewer {STARTED} -print0 2>/dev/null ||
    find "$1" -xdev -type f -newer {STARTED} -print0 2>/dev/null || true
"""
RIGHTS = 'cd "$1" && xargs -0 stat -c "%a %u" -- | sort -u || echo unknown'
DRAFT = PurePosixPath("/logs/agent/restoring")
RESTORE = f'cd "$1" && {{ xargs -0 rm -rf -- 2>/dev/null; cp -RP {DRAFT}/. .; }}'
_SCRATCH = re.compile(r"^/(tmp|root|home/[^/]+)$|^/tmp/|^/(root|home/[^/]+)/\.")


@dataclass(frozen=True, kw_only=True)
class ContainerRecord:
    """What the container held beyond the archive."""

    folder: str
    not_archived: tuple[str, ...] = ()  # the first of the other changed paths
    left_running: tuple[str, ...] | None = None  # None: it had stopped before we could look
    verifying: bool = False  # the verifier has begun in it, and has not ended

    @classmethod
    def read(cls, run_folder: Path) -> ContainerRecord:
        try:
            return cls(**json.loads((run_folder / RECORD).read_text()))
        except (OSError, ValueError, TypeError) as error:
            raise BenchError(f"{POORER_COPY}: {run_folder / RECORD} is damaged or gone") from error

    def write(self, run_folder: Path) -> None:
        draft = run_folder / f".{RECORD}"
        draft.write_text(json.dumps(asdict(self), indent=1))
        draft.replace(run_folder / RECORD)

    def lost_by_stopping(self) -> list[str]:
        if self.left_running is None:
            return ["the agent may have left a program running"]
        return [f"{name}, which the agent left running, has ended" for name in self.left_running]


def take_changes(workspace: ContainerWorkspace) -> ContainerRecord:
    """Into `workspace.path`; and those files as the image has them, into the baseline."""
    folder, container = workspace.folder, workspace.container
    running = None if workspace.was_stopped else tuple(workspace.left_running())
    changed = _leaves({**_written_since_start(workspace), **container.changes()}, folder)
    inside = {
        path.relative_to(folder): change
        for path, change in changed.items()
        if path.is_relative_to(folder) and _is_authored(path.relative_to(folder), folder)
    }
    remove(workspace.path)
    workspace.path.mkdir()
    present = [path for path in inside if inside[path] != "deleted"]
    left = _copy_out(workspace, present, workspace.path)
    if originals := {p: how for p, how in inside.items() if how != "added" and str(p) not in left}:
        _add_originals(workspace, originals)
    others = {*changed} - {folder / path for path in inside} | {folder / name for name in left}
    listed = (*_odd_rights(workspace, present), *sorted(map(str, others))[:PATHS_LISTED])
    return ContainerRecord(folder=str(folder), not_archived=listed, left_running=running)


def has_changed_anything(workspace: Workspace) -> bool:
    """In a container also outside the working folder, but for a program's own hidden files."""
    if not isinstance(workspace, ContainerWorkspace):
        return bool(changes(workspace))
    elsewhere = (path for path in take_changes(workspace).not_archived if path.startswith("/"))
    return bool(changes(workspace)) or not all(map(_SCRATCH.search, elsewhere))


def restore_changes(
    run_folder: Path, workspace: ContainerWorkspace, user: str | None, secrets: Iterable[str]
) -> None:
    """Lay archived work into a fresh container. `user` does it, and so owns the files."""
    secrets = list(secrets)
    restore_files(run_folder, workspace.path, secrets)
    paths = [*removed_by_work(run_folder, secrets), *tree_files(workspace.path)]
    workspace.container.copy_in(workspace.path, DRAFT)
    listing = b"\0".join(map(os.fsencode, paths))
    workspace.shell(RESTORE, workspace.folder, user=user, input=listing)
    workspace.shell('rm -rf "$1"', DRAFT)


def archive_shortfalls(run_folder: Path, secrets: Iterable[str]) -> list[str]:
    """How a fresh container with the archive in it differs from the one that the agent left."""
    record = ContainerRecord.read(run_folder)
    lacking = [*record.not_archived, *map(str, not_archived(run_folder))]
    return [
        *record.lost_by_stopping(),
        *ways_poorer(run_folder, secrets),
        *(f"the archive lacks {path}" for path in lacking if not CACHES & {*Path(path).parts}),
    ]


def _written_since_start(workspace: ContainerWorkspace) -> dict[PurePosixPath, Change]:
    """The engine overlooks a file whose size, and time to the second, are as in the image."""
    if not workspace.folder.name:  # all of / is too much to walk twice
        return {}
    paths = map(PurePosixPath, workspace.shell(WRITTEN, workspace.folder).split("\0"))
    return {
        path: "changed"
        for path in paths
        if path.is_relative_to(workspace.folder) and not path.is_relative_to(workspace.spec.root)
    }


def _leaves(
    changed: Mapping[PurePosixPath, Change], folder: PurePosixPath
) -> dict[PurePosixPath, Change]:
    """Without the folders that differ only by what is in them, and what we ourselves put in."""
    holders = {folder, *(parent for path in changed for parent in path.parents)}
    return {
        path: change
        for path, change in changed.items()
        if path not in holders
        and not (path.is_relative_to(LOGS) or path.is_relative_to(SOLUTION))
        and not CACHES.intersection(path.parts)
    }


def _is_authored(path: PurePosixPath, folder: PurePosixPath) -> bool:
    is_system = folder == PurePosixPath("/") and path.parts[0] in SYSTEM
    return not (is_system or INSTALLED.intersection(path.parts))


def _odd_rights(workspace: ContainerWorkspace, paths: list[PurePosixPath]) -> list[str]:
    """The archive keeps no owner, and of a mode only whether the file can be run."""
    listing = b"\0".join(map(os.fsencode, paths))
    rights = workspace.shell(RIGHTS, workspace.folder, input=listing).split() if paths else []
    is_plain = {*rights[::2]} <= {"644", "755", "777"} and len({*rights[1::2]}) <= 1
    return [] if is_plain else ["the owners or modes of some files"]


def _copy_out(
    workspace: ContainerWorkspace, paths: list[PurePosixPath], target: Path
) -> dict[str, str]:
    return (
        workspace.container.copy_out(workspace.folder, target, only=paths, **LIMITS)
        if paths
        else {}
    )


def _add_originals(workspace: ContainerWorkspace, changed: Mapping[PurePosixPath, Change]) -> None:
    """Files that were laid over the image's are in the baseline already, and stay."""
    spec = replace(workspace.spec, mounts=())
    with (
        fresh_container(workspace.engine, workspace.image, spec) as fresh,
        tempfile.TemporaryDirectory(prefix="retort-") as name,
    ):
        copy = Path(name)
        _copy_out(replace(workspace, container=fresh), list(changed), copy)
        for path in changed:
            if (
                changed[path] == "deleted"
                and not (copy / path).is_symlink()
                and (copy / path).is_dir()
            ):
                fresh.copy_out(workspace.folder / path, copy / path, **LIMITS)
        for file in tree_files(copy):
            if not os.path.lexists(workspace.baseline / file):
                copy_entry(copy, workspace.baseline, file)
