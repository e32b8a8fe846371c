"""Passes an agent's output, and the lines of its own files, to its log and its reader."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from functools import partial

from pytest_retort.agents.logs.raw import Lines, RawLog
from pytest_retort.agents.logs.reader import LogReader
from pytest_retort.agents.logs.redact import Redactor
from pytest_retort.sandboxes.host.capture import Pump
from pytest_retort.sandboxes.protocol import Process

TICK_SECONDS = 0.05
DRAIN_SECONDS = 0.5  # a child that outlives the agent may keep writing its files
STDERR_KEPT = 2000


class Streams(Pump):
    """Hold `lock` to look at the reader while this runs."""

    tick_seconds = TICK_SECONDS

    def __init__(
        self,
        process: Process,
        *,
        stdin: str,
        log: RawLog,
        reader: LogReader,
        redactor: Redactor,
        side_lines: Callable[[], bytes],
        on_output: Callable[[], None],
    ) -> None:
        self._out, self._err, self._side = Lines(redactor), Lines(redactor), Lines(redactor)
        outputs = {process.stdout: self._out, process.stderr: self._err}
        receivers = {pipe: partial(self._receive, lines) for pipe, lines in outputs.items()}
        super().__init__(process.stdin, stdin, receivers)
        self.lock = threading.Lock()
        self.fault: Exception | None = None
        self.stderr_end = b""
        self._log, self._reader = log, reader
        self._side_lines, self._on_output = side_lines, on_output
        self._side_due = 0.0

    def run(self) -> None:
        super().run()
        self._take(self._out, self._out.rest())
        self._take(self._err, self._err.rest())
        deadline = time.monotonic() + DRAIN_SECONDS
        while self._read_side() and time.monotonic() < deadline:
            pass
        self._log.close()

    def tick(self) -> None:
        if time.monotonic() >= self._side_due:
            self._read_side()
            self._side_due = time.monotonic() + TICK_SECONDS

    def _read_side(self) -> bool:
        if lines := self._side_lines():
            self._receive(self._side, lines)
        return bool(lines)

    def _receive(self, source: Lines, chunk: bytes) -> None:
        self._on_output()
        self._take(source, source.add(chunk))

    def _take(self, source: Lines, block: bytes) -> None:
        if not block:
            return
        # After a fault the pipes are still drained, so that the agent can report its usage.
        try:
            if source is self._err:
                self.stderr_end = (self.stderr_end + block[-STDERR_KEPT:])[-STDERR_KEPT:]
                with self.lock:
                    self._reader.read_errors(block)
            else:
                block = self._reader.for_the_log(block)
                with self.lock:
                    self._reader.feed(block)
            self._log.write(block)
        except Exception as error:
            self.fault = self.fault or error
