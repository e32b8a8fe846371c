"""What a sandbox offers. A path means the same inside and outside."""

from __future__ import annotations

import signal
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Literal, Self

from pytest_retort.sandboxes.host.capture import Output, Pump
from pytest_retort.sandboxes.packages import Package
from pytest_retort.values.cell import SandboxSettings


@dataclass(frozen=True, kw_only=True)
class Mount:
    path: Path
    mode: Literal["read", "write"] = "read"


@dataclass(frozen=True, kw_only=True)
class ProgramMount(Mount):
    """Built for this machine. In its place a container gets `package`, or else nothing."""

    package: Package | None = None


@dataclass(frozen=True, kw_only=True)
class SecretMount(Mount):
    """A container gets a copy, which goes when the box closes. See `Box.sync`."""


@dataclass(frozen=True, kw_only=True)
class DownloadsMount(Mount):
    """A cache that only boxes look into. Containers share one of their own, which starts empty."""


@dataclass(frozen=True, kw_only=True)
class BoxSpec:
    run_id: str
    root: Path  # writable; holds `cwd`, `home` and `tmp`
    cwd: Path
    home: Path
    tmp: Path
    env: Mapping[str, str] = field(default_factory=dict)  # over the sandbox's own allow-list
    path: tuple[Path, ...] = ()  # put before the sandbox's own PATH
    mounts: tuple[Mount, ...] = ()
    hidden: tuple[Path, ...] = ()  # invisible, but for `root` and `mounts` below them
    routed: bool = True  # if not, `Box.expose` is the only way out
    settings: SandboxSettings = field(default_factory=SandboxSettings)


@dataclass(frozen=True, kw_only=True)
class Completed:
    returncode: int
    stdout: str = ""
    stderr: str = ""
    timed_out: bool = False
    truncated: bool = False  # it printed more than is kept: the start and the end are here
    seconds: float = 0


class Process(ABC):
    """A program in a box, leading its own process group. The streams are unbuffered OS pipes."""

    stdin: IO[bytes]
    stdout: IO[bytes]
    stderr: IO[bytes]

    @abstractmethod
    def wait(self, timeout: float | None = None) -> int | None:
        """The exit code (negative for a signal), or None if it still runs after `timeout`."""

    @abstractmethod
    def signal(self, number: int) -> None:
        """Signal the program alone."""

    @abstractmethod
    def stop(self, grace: float = 5) -> None:
        """End it and all that it started: SIGTERM to each, and SIGKILL after `grace`."""


class Box(ABC):
    """An open sandbox. Nothing in it outlives `close`, or the process that opened it."""

    @abstractmethod
    def start(
        self, args: Sequence[str], *, cwd: Path | None = None, env: Mapping[str, str] | None = None
    ) -> Process:
        """Start a program. Raises MissingProgram if there is none of that name."""

    def run(
        self,
        args: Sequence[str],
        *,
        input: str | bytes | None = None,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float = 600,
    ) -> Completed:
        """Run a program to its end or its timeout, then stop all that it left behind."""
        started = time.monotonic()
        process = self.start(args, cwd=cwd, env=env)
        stdout, stderr = Output(), Output()
        pump = Pump(process.stdin, input, {process.stdout: stdout.add, process.stderr: stderr.add})
        pump.start()
        with closing(pump):
            try:
                returncode = process.wait(timeout)
                seconds = time.monotonic() - started
            finally:
                process.stop(grace=1)
        return Completed(
            returncode=-signal.SIGKILL if returncode is None else returncode,
            stdout=stdout.text(),
            stderr=stderr.text(),
            timed_out=returncode is None,
            truncated=stdout.truncated or stderr.truncated,
            seconds=seconds,
        )

    @abstractmethod
    def which(self, program: str) -> str | None:
        """Where `program` lies on the PATH inside."""

    @abstractmethod
    def reach(self, port: int) -> int:
        """The loopback port out here that leads to `port` inside.

        It may be a relay, which accepts and then resets a connection while nothing listens inside.
        """

    @abstractmethod
    def expose(self, port: int) -> None:
        """Let the inside reach this machine's loopback `port`, under the same number."""

    def sync(self, *paths: Path) -> None:
        """Where the box has only copies of these files or folders, carry changes both ways."""
        return

    def seconds_since_change(self, folder: Path) -> float | None:
        """Of anything in a folder that exists only in the box. None if it is this machine's."""
        return None

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Sandbox(ABC):
    name: str
    isolates: bool = True
    seals: bool = False  # it honours `BoxSpec.routed`

    def problem(self, settings: SandboxSettings) -> str | None:
        """Why it cannot be used here, with the cure. By default it enforces no limit."""
        limits = [key for key in ("memory_mb", "cpus", "processes") if getattr(settings, key)]
        if limits:
            return f"It would ignore {', '.join(limits)}. Use the sandbox docker, or set no limit."
        return None

    @abstractmethod
    def open(self, spec: BoxSpec) -> Box: ...
