"""Our own trusted child processes, such as git. An agent's or a solution's code runs in a box."""

from __future__ import annotations

import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pytest_retort.errors import BenchError, MissingProgram


@dataclass(frozen=True, kw_only=True)
class Finished:
    returncode: int
    stdout_bytes: bytes = b""
    stderr: str = ""
    timed_out: bool = False

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")


def run_program(
    args: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    input: str | bytes | None = None,
    timeout: float = 600,
    pass_fds: Sequence[int] = (),
) -> Finished:
    """Run a program to its end, or kill it at `timeout`. `env` is its whole environment."""
    # Files, not pipes: a child that is left behind could hold a pipe open for ever.
    with (
        tempfile.TemporaryFile() as stdin,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
    ):
        stdin.write(input.encode() if isinstance(input, str) else input or b"")
        stdin.seek(0)
        with started_program(
            args, cwd=cwd, env=env, stdin=stdin, stdout=stdout, stderr=stderr, pass_fds=pass_fds
        ) as child:
            timed_out = not ends_within(child, timeout)
        stdout.seek(0)
        stderr.seek(0)
        return Finished(
            returncode=child.returncode,
            stdout_bytes=stdout.read(),
            stderr=stderr.read().decode(errors="replace"),
            timed_out=timed_out,
        )


@contextmanager
def started_program(
    args: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: IO[bytes] | int = subprocess.DEVNULL,
    stdout: IO[bytes] | int = subprocess.DEVNULL,
    stderr: IO[bytes] | int = subprocess.DEVNULL,
    pass_fds: Sequence[int] = (),
) -> Iterator[subprocess.Popen[bytes]]:
    """A program that leads its own process group, which is killed when the block ends."""
    try:
        child = subprocess.Popen(
            args,
            cwd=cwd,
            env=env,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            pass_fds=pass_fds,
            start_new_session=True,
        )
    except OSError as error:
        if isinstance(error, FileNotFoundError) and str(error.filename) == str(args[0]):
            raise MissingProgram(f"{args[0]} is not installed, or is not on PATH.") from error
        raise BenchError(f"{args[0]} could not be started: {error}") from error
    with child:
        try:
            yield child
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)


def ends_within(child: subprocess.Popen[bytes], seconds: float) -> bool:
    """Wait without polling: `Popen.wait(timeout)` can notice the end 50 ms late."""
    waiter = threading.Thread(target=child.wait, daemon=True)
    waiter.start()
    waiter.join(seconds)
    return child.returncode is not None
