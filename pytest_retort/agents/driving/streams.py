"""Feeds an agent its prompt and drains its output, on a thread that Ctrl-C cannot cut short."""

from __future__ import annotations

import os
import selectors
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from pytest_retort.agents.logs.raw import Lines, RawLog
from pytest_retort.agents.logs.reader import LogReader
from pytest_retort.agents.logs.redact import Redactor
from pytest_retort.sandboxes.protocol import Process

CHUNK = 256 * 1024
TICK_SECONDS = 0.05
DRAIN_SECONDS = 0.5  # a child that outlives the agent may hold its pipes open, and keep writing
STDERR_KEPT = 2000


class Streams(threading.Thread):
    """Hold `lock` to look at the reader while this runs."""

    def __init__(
        self,
        process: Process,
        *,
        stdin: bytes,
        log: RawLog,
        reader: LogReader,
        redactor: Redactor,
        side_lines: Callable[[], bytes],
        on_output: Callable[[], None],
    ) -> None:
        super().__init__(name="retort-agent-streams", daemon=True)
        self.lock = threading.Lock()
        self.fault: Exception | None = None
        self.stderr_end = b""
        self._process, self._log, self._reader = process, log, reader
        self._stdin = memoryview(stdin)
        self._side_lines, self._on_output = side_lines, on_output
        self._out, self._err, self._side = Lines(redactor), Lines(redactor), Lines(redactor)
        self._deadline: float | None = None

    def finish(self) -> None:
        """Take in what the ended agent left in its pipes."""
        self._deadline = self._deadline or time.monotonic() + DRAIN_SECONDS
        self.join()

    def run(self) -> None:
        with selectors.DefaultSelector() as selector:
            os.set_blocking(self._process.stdin.fileno(), False)
            selector.register(self._process.stdin, selectors.EVENT_WRITE)
            selector.register(self._process.stdout, selectors.EVENT_READ, self._out)
            selector.register(self._process.stderr, selectors.EVENT_READ, self._err)
            self._pump(selector)
        self._take(self._out, self._out.rest())
        self._take(self._err, self._err.rest())
        self._read_side()
        try:
            self._log.close()
        except OSError as error:
            self.fault = self.fault or error

    def _pump(self, selector: selectors.BaseSelector) -> None:
        side_due = 0.0
        while True:
            ending = self._deadline is not None
            ready = selector.select(0 if ending else TICK_SECONDS)
            for key, _ in ready:
                if key.data is None:
                    self._write_stdin(selector)
                elif chunk := os.read(key.fd, CHUNK):
                    self._on_output()
                    self._take(key.data, key.data.add(chunk))
                else:
                    selector.unregister(key.fileobj)
            if time.monotonic() >= side_due:
                self._read_side()
                side_due = time.monotonic() + TICK_SECONDS
            if ending and (not ready or time.monotonic() > (self._deadline or 0)):
                return

    def _write_stdin(self, selector: selectors.BaseSelector) -> None:
        stdin = self._process.stdin
        try:
            self._stdin = self._stdin[os.write(stdin.fileno(), self._stdin[:CHUNK]) :]
        except BlockingIOError:
            return
        except OSError:  # it does not want its prompt
            self._stdin = memoryview(b"")
        if not self._stdin:
            selector.unregister(stdin)
            with suppress(OSError):
                stdin.close()

    def _read_side(self) -> None:
        while lines := self._side_lines():
            self._on_output()
            self._take(self._side, self._side.add(lines))
            if self._deadline is None or time.monotonic() > self._deadline + DRAIN_SECONDS:
                return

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
