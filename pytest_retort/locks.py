"""Files that say "in use" for as long as their process lives."""

from __future__ import annotations

import fcntl
import os
from pathlib import Path
from typing import IO

from pytest_retort.errors import BenchError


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
