"""Feed a program and keep its output, within a bound, without ever waiting for a pipe to close."""

from __future__ import annotations

import os
import selectors
import threading
from typing import IO, Self

KEPT_BYTES = 4 * 1024 * 1024  # of the start of a stream, and again of its end
CHUNK = 1024 * 1024  # no pipe holds more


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


class Capture:
    """Pumps a program's pipes until the block ends, and then closes them."""

    def __init__(
        self, stdin: IO[bytes], stdout: IO[bytes], stderr: IO[bytes], input: str | bytes | None
    ) -> None:
        self.stdout, self.stderr = Output(), Output()
        self._stdin = stdin
        self._outputs = {stdout: self.stdout, stderr: self.stderr}
        data = input.encode(errors="replace") if isinstance(input, str) else input
        self._unsent = memoryview(data or b"")
        self._thread = threading.Thread(target=self._pump, daemon=True)

    def __enter__(self) -> Self:
        self._finished, self._finish = os.pipe()
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        os.write(self._finish, b".")
        self._thread.join()
        os.close(self._finish)
        os.close(self._finished)
        for stream in (self._stdin, *self._outputs):
            stream.close()

    def _pump(self) -> None:
        os.set_blocking(self._stdin.fileno(), False)
        with selectors.DefaultSelector() as selector:
            selector.register(self._finished, selectors.EVENT_READ)
            selector.register(self._stdin, selectors.EVENT_WRITE)
            for stream in self._outputs:
                os.set_blocking(stream.fileno(), False)
                selector.register(stream, selectors.EVENT_READ)
            while self._finished not in (ready := [key.fileobj for key, _ in selector.select()]):
                if self._stdin in ready and not self._feed():
                    selector.unregister(self._stdin)
                    self._stdin.close()
                for stream in self._outputs:
                    if stream in ready and not self._read(stream):
                        selector.unregister(stream)
        for stream in self._outputs:
            self._read(stream)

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
        self._outputs[stream].add(data)
        return bool(data)
