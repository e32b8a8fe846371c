"""Copying the files of trees that an agent may have filled with links and odd modes."""

from __future__ import annotations

import os
import shutil
import stat
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from pytest_retort.digests import digest, file_digest
from pytest_retort.trees import is_folder, remove, walk


def tree_files(source: Path, skipped: Collection[str] = ()) -> Iterator[PurePosixPath]:
    """Every file and link below `source`, but for version control, byte code and `skipped`."""
    for folder, entries in walk(source):
        entries[:] = [
            e for e in entries if e.name not in (".git", *skipped) and not _is_byte_code(e)
        ]
        # Links to folders come last: fingerprints depend on this order.
        for entry in sorted(entries, key=lambda entry: _leads_to_folder(entry)):
            if not is_folder(entry):
                yield folder / entry.name


def _is_byte_code(entry: os.DirEntry[str]) -> bool:
    return entry.name == "__pycache__" and _leads_to_folder(entry)


def _leads_to_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link in a circle, or to a folder that is closed to us
        return False


def folder_digest(folder: Path) -> str:
    files = (file for file in tree_files(folder) if not _is_special(folder / file))
    return digest([(file, file_digest(folder / file)) for file in files])


def _is_special(file: Path) -> bool:
    return not (file.is_symlink() or file.is_file())


def lay_over(source: Path, target: Path) -> None:
    for path in tree_files(source):
        copy_entry(source, target, path)


def copy_entry(source: Path, target: Path, path: PurePosixPath) -> None:
    """Copy one file or link, writable whatever its origin, and never through a link."""
    origin, destination = source / path, clear_place(target, path)
    if origin.is_symlink():
        destination.symlink_to(origin.readlink())
    elif origin.is_file():
        shutil.copyfile(origin, destination)
        destination.chmod(plain_mode(origin))


def plain_mode(file: Path) -> int:
    return 0o755 if file.stat().st_mode & stat.S_IXUSR else 0o644


def clear_place(root: Path, path: PurePosixPath) -> Path:
    """Make `root / path` free to write, with real folders all the way down."""
    for parent in reversed(path.parents[:-1]):
        folder = root / parent
        if folder.is_symlink() or not folder.is_dir():
            remove(folder)
            folder.mkdir(parents=True)
    root.mkdir(parents=True, exist_ok=True)
    remove(root / path)
    return root / path
