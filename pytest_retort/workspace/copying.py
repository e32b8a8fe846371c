"""Copying and removing trees that an agent may have filled with links and odd modes."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path, PurePosixPath


def tree_files(source: Path) -> Iterator[PurePosixPath]:
    """Every file and link below `source`, but for version control and byte code."""
    for folder, folders, files in os.walk(source):
        folders[:] = sorted(name for name in folders if name not in (".git", "__pycache__"))
        links = [name for name in folders if Path(folder, name).is_symlink()]
        for name in sorted(files) + links:
            if name != ".git":
                yield PurePosixPath(Path(folder, name).relative_to(source))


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


def remove(path: Path) -> None:
    """Remove a file, link or tree, also a read-only one such as Go's module cache."""
    if path.is_symlink() or not path.is_dir():
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
        return
    shutil.rmtree(path, ignore_errors=True)
    if not path.exists():
        return
    with contextlib.suppress(OSError):
        path.chmod(0o700)
    for folder, folders, _ in os.walk(path):
        for name in folders:
            if not Path(folder, name).is_symlink():
                with contextlib.suppress(OSError):
                    Path(folder, name).chmod(0o700)
    shutil.rmtree(path, ignore_errors=True)
