"""Walks, copies and removes trees that an agent may have made very deep, or unreadable.

`os.walk`, `Path.rglob`, `shutil.copytree` and `shutil.rmtree` recurse, so such a tree breaks them.
"""

from __future__ import annotations

import os
import secrets
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

LONGEST_FOLDER = 500  # bytes below the root: within every system's limit, and Python's on recursion


def walk(root: Path) -> Iterator[tuple[PurePosixPath, list[os.DirEntry[str]]]]:
    """Each folder that can be entered, top down, with its entries by name. No link is followed.

    A folder whose entry the caller removes from the list is not entered.
    """
    pending = [PurePosixPath()]
    while pending:
        folder = pending.pop()
        if why_not_entered(root, folder):
            continue
        try:
            with os.scandir(root / folder) as found:
                entries = sorted(found, key=lambda entry: entry.name)
        except OSError:
            continue
        yield folder, entries
        pending += [folder / entry.name for entry in reversed(entries) if is_folder(entry)]


def why_not_entered(root: Path, folder: PurePosixPath) -> str | None:
    if len(os.fsencode(folder)) > LONGEST_FOLDER:
        return "nested too deep"
    return None if os.access(root / folder, os.R_OK | os.X_OK) else "not readable"


def is_folder(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False)


def files_below(root: Path, pattern: str = "*") -> Iterator[Path]:
    """All but folders, whose name fits the pattern."""
    for _, entries in walk(root):
        yield from (Path(e.path) for e in entries if not is_folder(e) and fnmatch(e.name, pattern))


def grant_access(root: Path) -> None:
    """Let the owner use every folder and read every file, as root always can."""
    _add_mode(root, stat.S_IRWXU)
    for _, entries in walk(root):
        for entry in entries:
            _add_mode(Path(entry.path), stat.S_IRWXU if is_folder(entry) else stat.S_IRUSR)


def copy_tree(
    source: Path, target: Path, *left_out: str, copy: Callable[[str, str], object] = shutil.copy2
) -> None:
    """Links stay links. It leaves out what `walk` cannot enter, and names that fit `left_out`."""

    def ignored(folder: str, names: list[str]) -> set[str]:
        inner = PurePosixPath(os.path.relpath(folder, source))
        folders = (name for name in names if stat.S_ISDIR(Path(folder, name).lstat().st_mode))
        closed = {name for name in folders if why_not_entered(source, inner / name)}
        return closed | shutil.ignore_patterns(*left_out)(folder, names)

    shutil.copytree(source, target, symlinks=True, ignore=ignored, copy_function=copy)


def remove(path: Path) -> None:
    """Remove a file, link or tree, whatever its depth and modes."""
    if path.is_symlink() or not path.is_dir():
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
        return
    with suppress(RecursionError):
        shutil.rmtree(path, ignore_errors=True)
    _add_mode(path, stat.S_IRWXU)
    # What is left is moved up to the top folder by folder, so that no path grows long.
    pending = [path]
    while pending:
        folder = pending.pop()
        with suppress(OSError):
            for entry in list(os.scandir(folder)):
                with suppress(OSError):
                    if is_folder(entry):
                        _add_mode(Path(entry.path), stat.S_IRWXU)
                        pending.append(Path(entry.path).rename(path / secrets.token_hex(8)))
                    else:
                        Path(entry.path).unlink()
            folder.rmdir()
    with suppress(OSError):
        path.rmdir()


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """For one that a solution may write to."""
    folder = Path(tempfile.mkdtemp(prefix="retort-"))
    try:
        yield folder
    finally:
        remove(folder)


def _add_mode(path: Path, bits: int) -> None:
    with suppress(OSError):
        mode = path.lstat().st_mode
        if mode & bits != bits and not stat.S_ISLNK(mode):
            path.chmod(stat.S_IMODE(mode) | bits)
