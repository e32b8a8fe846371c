"""Keeping the work in the run folder, and laying it down again."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from secrets import token_hex
from typing import Any

from pytest_retort.digests import file_digest
from pytest_retort.errors import BenchError
from pytest_retort.languages.authored import walk
from pytest_retort.trees import grant_access, is_folder, remove, why_not_entered
from pytest_retort.values.verdict import POORER_COPY
from pytest_retort.workspace.changes import is_unchanged, removed_files
from pytest_retort.workspace.copying import clear_place, copy_entry, plain_mode, tree_files
from pytest_retort.workspace.layout import Workspace
from pytest_retort.workspace.masks import Masks
from pytest_retort.workspace.patches import WORK_PATCH, make_patch
from pytest_retort.workspace.prompt import PROMPT_FILE

MAX_FILE_BYTES = 20_000_000
MAX_ARCHIVE_BYTES = 200_000_000
MAX_ARCHIVE_FILES = 20_000
EXECUTABLE_MAGIC = (b"\x7fELF", b"\xcf\xfa\xed\xfe")
NEVER_NEEDED = (".git", "__pycache__")
MANIFEST = "archive.json"
# Why a file is left out that a build or a run usually makes again.
COMPILED = "a compiled program"
LINK_OUT = "a link that leads out of the work, or nowhere"
SPECIAL = "not a regular file"


def archive_work(
    work: Path, baseline: Path, folder: Path, *, only_changes: bool, secrets: Iterable[str] = ()
) -> None:
    """Write `work/` and its manifest into a run folder, and a patch if there was a seed."""
    grant_access(work)  # so that it is archived, and then scored, the same for every user
    target, masks = folder / "work", Masks(token_hex(16), secrets)
    remove(target)
    target.mkdir()
    entries = list(walk(work, baseline))
    folders = {path: own for path, entry, own in entries if is_folder(entry)}
    left_out = {p: why for p in folders if folders[p] and (why := why_not_entered(work, p))}
    kept: list[PurePosixPath] = []
    room = MAX_ARCHIVE_BYTES
    # Small files first: when the room runs out, it is data that is lost and not source.
    for size, path in sorted(
        (entry.stat(follow_symlinks=False).st_size, path)
        for path, entry, is_authored in entries
        if is_authored and path not in folders
    ):
        if only_changes and _is_as_given(work, baseline, path):
            continue
        if len(kept) == MAX_ARCHIVE_FILES or room < size <= MAX_FILE_BYTES:
            left_out[PurePosixPath("…")] = "this and more: the archive is full"
            break
        if reason := _keep(work, path, target, size, masks):
            left_out[path] = reason
        else:
            kept.append(path)
            room -= size
    removed = removed_files(work, baseline)
    if only_changes or any(str(path) != PROMPT_FILE for path in tree_files(baseline)):
        changed = [masks.mask_path(path) for path in kept if not _is_as_given(work, baseline, path)]
        patch = make_patch(baseline, target, [*changed, *removed], folder)
        (folder / WORK_PATCH).write_bytes(masks.mask(patch))
    empty = {path for path in folders if folders[path] and not (baseline / path).is_dir()}
    empty -= {parent for path in kept for parent in path.parents}
    generated = [path for path in folders if not folders[path] and path.name not in NEVER_NEEDED]

    def names(paths: Iterable[PurePosixPath]) -> list[str]:
        return sorted(str(masks.mask_path(path)) for path in paths)

    manifest = {
        "removed": names(removed),
        "left_out": {str(masks.mask_path(path)): why for path, why in left_out.items()},
        "empty_folders": names(empty)[:MAX_ARCHIVE_FILES],
        "generated_folders": names(generated)[:MAX_ARCHIVE_FILES],
        "digests": {name: file_digest(target / name) for name in names(kept)},
        "salt": masks.salt,
        "masks": masks.used,
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1))


def restore_work(folder: Path, workspace: Workspace, secrets: Iterable[str] = ()) -> None:
    """Turn a fresh workspace of the same task into the archived one, with these put back."""
    restore_files(folder, workspace.path, secrets)
    # A second try has a prompt of its own.
    copy_entry(workspace.baseline, workspace.path, PurePosixPath(PROMPT_FILE))


def restore_files(folder: Path, target: Path, secrets: Iterable[str] = ()) -> None:
    manifest, archived = _manifest(folder), folder / "work"
    masks = _masks(manifest, secrets)
    for path in _inner_paths(manifest["removed"], masks):
        clear_place(target, path)
    for name in tree_files(archived):
        for path in _inner_paths([name], masks):
            file, copy = archived / name, clear_place(target, path)
            if file.is_symlink():
                copy.symlink_to(masks.unmask_path(file.readlink()))
            elif file.is_file():
                copy.write_bytes(masks.unmask(file.read_bytes()))
                copy.chmod(plain_mode(file))
    for path in _inner_paths(manifest.get("empty_folders", ()), masks):
        if not (target / path).is_dir():
            clear_place(target, path).mkdir()


def removed_by_work(folder: Path, secrets: Iterable[str] = ()) -> list[PurePosixPath]:
    manifest = _manifest(folder)
    return _inner_paths(manifest["removed"], _masks(manifest, secrets))


def masked_secrets(folder: Path, candidates: Iterable[str]) -> list[str]:
    """Those of the candidates that were taken out of the archive."""
    return [*map(os.fsdecode, _masks(_manifest(folder), candidates).known().values())]


def ways_poorer(folder: Path, secrets: Iterable[str] = ()) -> list[str]:
    """How the copy that `restore_work` makes falls short, but for what `not_archived` alone has."""
    manifest = _manifest(folder)
    found = [
        f"{name}: {why}"
        for name, why in manifest.get("left_out", {}).items()
        if why not in (COMPILED, LINK_OUT, SPECIAL)
    ]
    return [*found, *_altered_files(folder / "work", manifest, _masks(manifest, secrets))]


def not_archived(folder: Path) -> list[PurePosixPath]:
    """The files and folders that the work had, and its archive lacks."""
    manifest = _manifest(folder)
    names = [*manifest.get("left_out", ()), *manifest.get("generated_folders", ())]
    return _inner_paths(names, _masks(manifest, ()))


def _altered_files(archived: Path, manifest: Any, masks: Masks) -> Iterator[str]:
    digests = manifest.get("digests")  # release 1 wrote none, and had one mask for all secrets
    present = {str(name) for name in tree_files(archived)}
    for name in sorted(present.union(digests or ())):
        file = archived / name
        if digests and name not in digests:
            yield f"{name}: added since it was archived"
        elif not os.path.lexists(file) or (digests and file_digest(file) != digests[name]):
            yield f"{name}: changed or deleted since it was archived"
        elif digests is None or masks.used:
            data = os.fsencode(file.readlink()) if file.is_symlink() else file.read_bytes()
            is_old_mask = digests is None and b"[redacted]" in data
            if is_old_mask or masks.stays_masked(os.fsencode(name) + data):
                yield f"{name}: a secret was masked in it, and is not in this environment"


def _manifest(folder: Path) -> Any:
    try:
        manifest = json.loads((folder / MANIFEST).read_text())
        manifest["removed"]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise BenchError(f"{POORER_COPY}: {folder / MANIFEST} is damaged or gone") from error
    return manifest


def _masks(manifest: Any, secrets: Iterable[str]) -> Masks:
    return Masks(manifest.get("salt", ""), secrets, manifest.get("masks", {}))


def _inner_paths(names: Iterable[str | PurePosixPath], masks: Masks) -> list[PurePosixPath]:
    paths = map(masks.unmask_path, names)
    return [path for path in paths if not path.is_absolute() and ".." not in path.parts]


def _is_as_given(work: Path, baseline: Path, path: PurePosixPath) -> bool:
    now, before = work / path, baseline / path
    is_same = is_unchanged(work, baseline, path)
    return is_same and (now.is_symlink() or plain_mode(now) == plain_mode(before))


def _keep(work: Path, path: PurePosixPath, target: Path, size: int, masks: Masks) -> str | None:
    """Archive one entry, or say why not."""
    file = work / path
    if file.is_symlink():
        leads_to = Path(os.path.realpath(file))
        if not leads_to.is_relative_to(work.resolve()) or not leads_to.exists():
            return LINK_OUT
        relative = os.path.relpath(leads_to, file.parent.resolve())
        clear_place(target, masks.mask_path(path)).symlink_to(masks.mask_path(relative))
        return None
    if not file.is_file():
        return SPECIAL
    try:
        with file.open("rb") as content:
            if content.read(4) in EXECUTABLE_MAGIC:
                return COMPILED
        if size > MAX_FILE_BYTES:
            return f"larger than {MAX_FILE_BYTES // 1_000_000} MB"
        data = file.read_bytes()
    except PermissionError:
        return "not readable"
    copy = clear_place(target, masks.mask_path(path))
    copy.write_bytes(masks.mask(data))
    copy.chmod(plain_mode(file))
    return None
