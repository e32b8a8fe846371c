"""Keeps files of this machine and their copies in a container alike, each under the same path."""

from __future__ import annotations

import itertools
import os
import stat
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from pytest_retort.sandboxes.containers.copy_out import write_whole
from pytest_retort.sandboxes.containers.files import Copy, Entry, Files, tree
from pytest_retort.sandboxes.containers.process import User
from pytest_retort.sandboxes.host.view import is_inside

MOST_FILES = 5000  # that come back at one look
MOST_BYTES = 1024**3  # that come back in all
SMALL_BYTES = 65536  # a larger file that has grown is taken to be a log, and only its end comes

Stamp = tuple[int, ...]


class Mirror:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._lock = threading.Lock()
        self._here: dict[Path, Stamp] = {}  # as they were when last carried, either way
        self._there: dict[Path, Entry] = {}
        self._sent: dict[Path, Stamp] = {}  # the size and time that a copy was given
        self._bytes_left = MOST_BYTES

    def send(self, tops: Sequence[Path], owner: User) -> None:
        """What has changed or gone here, since it was last carried."""
        with self._lock:
            now = {path: _stamp(path) for top in tops for path in map(Path, tree(top))}
            known = [path for path in self._here if any(map(path.is_relative_to, tops))]
            gone = [path for path in known if path not in now]
            changed = [path for path, stamp in now.items() if stamp != self._here.get(path)]
            if gone or changed:
                removals = [Copy(PurePosixPath(path)) for path in gone]
                copies = [Copy(PurePosixPath(path), path) for path in changed]
                self._files.write([*removals, *copies], owner)
            self._forget(gone)
            self._here |= now
            self._sent |= {path: now[path][1:3] for path in changed}

    def withdraw(self, tops: Sequence[Path], owner: User) -> None:
        with self._lock:
            if tops:
                self._files.write([Copy(PurePosixPath(top)) for top in tops], owner)
            self._forget([path for path in self._here if any(map(path.is_relative_to, tops))])

    def fetch(self, tops: Sequence[Path]) -> None:
        """The plain files that have changed there."""
        with self._lock:
            found = itertools.islice(self._files.walk(*map(PurePosixPath, tops)), MOST_FILES)
            wanted = [(entry, self._offset(entry)) for entry in found if self._is_new(entry, tops)]
            parts = [(entry.path, at, entry.size - at) for entry, at in wanted]
            for pieces, (entry, at) in zip(self._files.read(parts), wanted, strict=True):
                if entry.size - at <= self._bytes_left:
                    self._bytes_left -= entry.size - at
                    with suppress(OSError):
                        self._keep(entry, at, pieces)

    def _is_new(self, entry: Entry, tops: Sequence[Path]) -> bool:
        path = Path(entry.path)
        if not stat.S_ISREG(entry.mode) or self._there.get(path) == entry:
            return False
        if self._sent.get(path) == (entry.size, entry.changed_ns) or ".." in path.parts:
            return False
        return any(path == top or is_inside(path.parent, top) for top in tops)

    def _offset(self, entry: Entry) -> int:
        old = self._there.get(Path(entry.path))
        has_grown = old and old.inode == entry.inode and SMALL_BYTES < old.size < entry.size
        return old.size if old and has_grown else 0

    def _keep(self, entry: Entry, offset: int, pieces: Iterable[bytes]) -> None:
        path = Path(entry.path)
        if offset:
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_NOFOLLOW), "wb") as file:
                file.seek(offset)
                file.writelines(pieces)
        else:
            write_whole(path, pieces, 0o600)
        self._there[path], self._here[path] = entry, _stamp(path)
        for folder in itertools.takewhile(lambda each: each not in self._here, path.parents):
            self._here[folder] = _stamp(folder)

    def _forget(self, paths: Iterable[Path]) -> None:
        for path in paths:
            for known in (self._here, self._there, self._sent):
                known.pop(path, None)


def _stamp(path: Path) -> Stamp:
    try:
        status = path.lstat()
    except OSError:
        return ()
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode,)
    return status.st_mode, status.st_size, status.st_mtime_ns, status.st_ino
