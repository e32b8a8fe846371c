"""An agent's output on its way to the run folder: redacted, in whole lines, in bounded memory."""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from pathlib import Path

from pytest_retort.agents.logs.redact import Redactor

LOG_NAME = "agent.log"
MEGABYTE = 1024 * 1024
LOG_START = 100 * MEGABYTE  # a longer log keeps this much of its start,
LOG_END = 2 * MEGABYTE  # and this much of its end
LONGEST_LINE = 8 * MEGABYTE  # a longer line is logged in pieces, and is not read as an event


class Lines:
    """Cuts one stream into redacted blocks that end at a line's end."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._pending = bytearray()

    def add(self, chunk: bytes) -> bytes:
        end = chunk.rfind(b"\n") + 1
        if end:
            block = bytes(self._pending) + chunk[:end]
            self._pending = bytearray(chunk[end:])
            return self._redactor.data(block)
        self._pending += chunk
        if len(self._pending) < LONGEST_LINE:
            return b""
        # Hold back what may be the first part of a secret.
        block = self._redactor.data(bytes(self._pending))
        cut = max(len(block) - self._redactor.longest, 0)
        self._pending = bytearray(block[cut:])
        return block[:cut]

    def rest(self) -> bytes:
        """The last line, if the stream ended inside one."""
        return self.add(b"\n") if self._pending else b""


class RawLog:
    """The log file. Each write reaches the disk at once, so that a killed run keeps its log."""

    def __init__(self, folder: Path) -> None:
        self._file = (folder / LOG_NAME).open("ab")
        self._room = LOG_START
        self._end: deque[bytes] = deque()
        self._end_size = 0
        self._left_out = 0

    def write(self, block: bytes) -> None:
        if self._room > 0:
            self._room -= len(block)
            with suppress(OSError):  # a full disk costs a part of the log, and not the paid run
                self._file.write(block)
                self._file.flush()
            return
        self._end.append(block[-LOG_END:])
        self._end_size += len(self._end[-1])
        self._left_out += len(block)
        while self._end_size > LOG_END:
            self._end_size -= len(self._end.popleft())

    def close(self) -> None:
        with suppress(OSError), self._file:
            if left_out := self._left_out - self._end_size:
                self._file.write(f"\n[{left_out} bytes of output are left out here]\n".encode())
            self._file.writelines(self._end)
