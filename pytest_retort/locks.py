"""Files that say "in use" for as long as their process lives."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from pytest_retort.errors import BenchError

MOST_FOLDERS = 8

_used: dict[Path, int] = {}  # the descriptor of each folder that this process says it uses


def hold(path: Path) -> IO[str]:
    """Held until it is closed, or its process dies."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = path.open("w")
    except OSError as error:
        raise BenchError(f"Cannot create {path}: {error.strerror}.") from error
    fcntl.flock(lock, fcntl.LOCK_EX)
    return lock


def is_held(path: Path) -> bool:
    try:
        with path.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        pass
    return False


def is_abandoned(path: Path) -> bool:
    """Whether its holder died: one that lives writes into it, and removes it before letting go."""
    try:
        with path.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            status = os.fstat(lock.fileno())
    except OSError:
        return False
    return status.st_size > 0 and status.st_nlink > 0


def use(folder: Path) -> None:
    """Until this process ends, `alone_with` tells others that the folder is in use."""
    if folder in _used:
        return
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        _used[folder] = os.open(folder, os.O_RDONLY)
        fcntl.flock(_used[folder], fcntl.LOCK_SH)
        if len(_used) > MOST_FOLDERS:
            os.close(_used.pop(next(iter(_used))))


@contextmanager
def alone_with(*folders: Path) -> Iterator[bool]:
    """Whether no other process uses them. One that begins to meanwhile waits for the block."""
    for folder in filter(Path.is_dir, folders):
        use(folder)
    descriptors = [_used[folder] for folder in folders if folder in _used]
    try:
        for descriptor in descriptors:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        is_alone = True
    except BlockingIOError:
        is_alone = False
    except OSError:  # NFS has no such lock on a folder
        is_alone = True
    try:
        yield is_alone
    finally:
        for descriptor in descriptors:
            with suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_SH)
