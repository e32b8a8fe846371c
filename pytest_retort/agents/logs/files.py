"""Reads files that an agent can write, and so may have made a link, a FIFO or a terabyte."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from pytest_retort.agents.logs.raw import Lines
from pytest_retort.agents.logs.redact import Redactor

MOST_BYTES = 1024 * 1024

MOST_READS = 64  # at one look, should something keep a file growing


def read_untrusted(path: Path, offset: int = 0) -> bytes:
    """Up to MOST_BYTES of a plain file. Anything else is empty."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except OSError:
        return b""
    try:
        return os.pread(descriptor, MOST_BYTES, offset)
    except OSError:
        return b""
    finally:
        os.close(descriptor)


class FileTail:
    def __init__(self, folder: Path, pattern: str) -> None:
        self._folder, self._pattern = folder, pattern
        self._offsets: dict[Path, int] = {}
        self._lines: dict[Path, Lines] = {}

    def new_lines(self) -> Iterator[tuple[Path, bytes]]:
        """Each line that was ended since the last look, and its file."""
        try:
            paths = sorted(self._folder.glob(self._pattern))
        except OSError:
            return
        for path in paths:
            lines = self._lines.setdefault(path, Lines(Redactor(())))
            for _ in range(MOST_READS):
                chunk = read_untrusted(path, self._offsets.get(path, 0))
                if not chunk:
                    break
                self._offsets[path] = self._offsets.get(path, 0) + len(chunk)
                for line in lines.add(chunk).splitlines(keepends=True):
                    yield path, line
