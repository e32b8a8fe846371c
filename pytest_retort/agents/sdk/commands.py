"""Runs a tool's program in the box, from the event loop."""

from __future__ import annotations

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

from pytest_retort.sandboxes.host.capture import CHUNK, Output
from pytest_retort.sandboxes.protocol import Process

GRACE_SECONDS = 1


@dataclass(frozen=True, kw_only=True)
class Ran:
    exit_code: int | None  # None: it ran out of time
    output: str
    errors: str
    truncated: bool


class Drain:
    """Reads a pipe to its end, which may come long after its command's.

    So a server that was put in the background neither blocks nor dies when it prints.
    """

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe, self._output = pipe, Output()
        self._loop = asyncio.get_running_loop()
        os.set_blocking(pipe.fileno(), False)
        self._loop.add_reader(pipe, self._read)

    def so_far(self) -> Output:
        if not self._pipe.closed:
            self._read()
        return self._output

    def _read(self) -> None:
        with suppress(BlockingIOError):
            if data := os.read(self._pipe.fileno(), CHUNK):
                self._output.add(data)
            else:
                self._loop.remove_reader(self._pipe)
                self._pipe.close()


async def run_command(process: Process, *, stdin: str, timeout: float) -> Ran:
    """Feed it and wait for it. What it leaves in the background lives until the box closes."""
    stdout, stderr = Drain(process.stdout), Drain(process.stderr)
    exit_code = None
    try:
        with suppress(TimeoutError):
            waiting = asyncio.to_thread(_feed_and_wait, process, stdin)
            exit_code = await asyncio.wait_for(waiting, timeout)
    finally:
        if exit_code is None:
            process.stop(GRACE_SECONDS)
    output = stdout.so_far()
    return Ran(
        exit_code=exit_code,
        output=output.text(),
        errors=stderr.so_far().text(),
        truncated=output.truncated,
    )


def send(pipe: IO[bytes], text: str) -> None:
    """Blocks until all is written, or the reader is gone."""
    unsent = memoryview(text.encode())
    with suppress(BrokenPipeError):
        while unsent:
            unsent = unsent[os.write(pipe.fileno(), unsent) :]


def _feed_and_wait(process: Process, stdin: str) -> int | None:
    with process.stdin:
        send(process.stdin, stdin)
    return process.wait()
