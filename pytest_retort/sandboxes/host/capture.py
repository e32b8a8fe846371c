"""Feed a program and keep its output, within a bound, without ever waiting for a pipe to close."""

from __future__ import annotations

import os
import selectors
import socket
import threading
from collections.abc import Callable, Mapping
from typing import IO

KEPT_BYTES = 4 * 1024 * 1024  # of the start of a stream, and again of its end
CHUNK = 1024 * 1024  # no pipe holds more

Receiver = Callable[[bytes], None]


class Output:
    """The start and the end of a stream."""

    def __init__(self) -> None:
        self._start, self._end = bytearray(), bytearray()
        self._left_out = 0

    def add(self, data: bytes) -> None:
        room = KEPT_BYTES - len(self._start)
        self._start += data[:room]
        self._end += data[room:]
        excess = max(0, len(self._end) - KEPT_BYTES)
        del self._end[:excess]
        self._left_out += excess

    @property
    def truncated(self) -> bool:
        return self._left_out > 0

    def text(self) -> str:
        gap = f"\n[{self._left_out} bytes left out]\n" if self.truncated else ""
        return (self._start + gap.encode() + self._end).decode(errors="replace")


class Pump(threading.Thread):
    """Feeds a program and drains its output until `close`. Ctrl-C cannot cut a thread short."""

    tick_seconds: float | None = None

    def __init__(
        self, stdin: IO[bytes], input: str | bytes | None, outputs: Mapping[IO[bytes], Receiver]
    ) -> None:
        super().__init__(daemon=True)
        self._stdin, self._outputs = stdin, outputs
        data = input.encode(errors="replace") if isinstance(input, str) else input
        self._unsent = memoryview(data or b"")
        self._closed, self._closer = socket.socketpair()

    def close(self) -> None:
        """Take in what is left in the pipes, and close them."""
        self._closer.close()
        self.join()

    def tick(self) -> None:
        """Called after each read, and at least every `tick_seconds`."""

    def run(self) -> None:
        with selectors.DefaultSelector() as selector, self._closed:
            selector.register(self._closed, selectors.EVENT_READ)
            for stream in (self._stdin, *self._outputs):
                os.set_blocking(stream.fileno(), False)
                event = selectors.EVENT_WRITE if stream is self._stdin else selectors.EVENT_READ
                selector.register(stream, event)
            ready: list[object] = []
            while self._closed not in ready:
                ready = [key.fileobj for key, _ in selector.select(self.tick_seconds)]
                if self._stdin in ready and not self._feed():
                    selector.unregister(self._stdin)
                    self._stdin.close()
                for stream in self._outputs:
                    if stream in ready and not self._read(stream):
                        selector.unregister(stream)
                self.tick()
        for stream in self._outputs:
            self._read(stream)
            stream.close()
        self._stdin.close()

    def _feed(self) -> bool:
        """Whether there is more to send."""
        try:
            self._unsent = self._unsent[os.write(self._stdin.fileno(), self._unsent[:CHUNK]) :]
        except BlockingIOError:
            return True
        except BrokenPipeError:
            return False
        return bool(self._unsent)

    def _read(self, stream: IO[bytes]) -> bool:
        """Whether more may come."""
        try:
            data = os.read(stream.fileno(), CHUNK)
        except BlockingIOError:
            return True
        if data:
            self._outputs[stream](data)
        return bool(data)
