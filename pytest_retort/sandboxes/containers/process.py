"""A program in a container, behind pipes of this machine. `supervisor/keeper.c` is its parent."""

from __future__ import annotations

import errno
import io
import math
import os
import signal
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.containers.link import (
    CHUNK,
    Channel,
    ChannelClosed,
    Kind,
    Link,
    in_background,
)
from pytest_retort.sandboxes.host.box import ANSWER_SECONDS, LOST, Pipe, pipe, refusal
from pytest_retort.sandboxes.inside.supervisor import EXIT_NOTE
from pytest_retort.sandboxes.protocol import Process

UNREAD_SECONDS = 2  # after which nobody is taken to be reading an ended program's output
# Linux's numbers for the signals that macOS numbers otherwise.
LINUX_SIGNALS: dict[int, int] = {
    signal.SIGUSR1: 10,
    signal.SIGUSR2: 12,
    signal.SIGCONT: 18,
    signal.SIGSTOP: 19,
    signal.SIGTSTP: 20,
}


@dataclass(frozen=True)
class User:
    uid: int
    gid: int
    home: str = "/"


ROOT = User(0, 0)


class ContainerProcess(Process):
    def __init__(
        self,
        link: Link,
        args: Sequence[str],
        *,
        cwd: PurePath,
        env: Mapping[str, str],
        user: User,
        leaves_rest: bool,
    ) -> None:
        """With `leaves_rest`, what it left running when it ended is never stopped."""
        variables = [f"{name}={value}" for name, value in env.items() if name != EXIT_NOTE]
        how = [int(leaves_rest), user.uid, user.gid, cwd, env.get(EXIT_NOTE, ""), len(args)]
        self._keeper, *streams = link.open(Kind.RUN, [*how, *args, *variables], count=4)
        self._reports = io.BufferedReader(self._keeper)
        try:
            self._await_start(str(args[0]), str(cwd))
        except BaseException:
            for channel in (self._keeper, *streams):
                channel.close()
            raise
        (fed, self.stdin), (self.stdout, out), (self.stderr, err) = pipe(), pipe(), pipe()
        in_background(_feed, fed, streams[0])
        self._outputs = _Output(streams[1], out), _Output(streams[2], err)
        self._returncode: int | None = None
        self._stopping = False
        self._ended = threading.Event()
        self.gone = threading.Event()  # with all that is to end with it
        in_background(self._listen)

    def wait(self, timeout: float | None = None) -> int | None:
        if not self._ended.wait(timeout):
            return None
        if self._returncode is None and not self._stopping:
            raise BenchError(LOST)
        return -signal.SIGKILL if self._returncode is None else self._returncode

    def signal(self, number: int) -> None:
        self._order("signal", LINUX_SIGNALS.get(number, number))

    def stop(self, grace: float = 5) -> None:
        self.ask_to_stop(grace)
        if self.gone.wait(grace + 10):
            for output in self._outputs:
                output.await_delivery(only_announced=False)

    def ask_to_stop(self, grace: float) -> None:
        self._stopping = True
        self._order("stop", round(grace * 1000))

    def _order(self, word: str, value: int) -> None:
        with suppress(ChannelClosed):
            self._keeper.send(f"{word} {int(value)}\n".encode())

    def _await_start(self, program: str, folder: str) -> None:
        try:
            word, *why = self._reports.readline().decode().split() or [""]
        except ChannelClosed as error:
            raise BenchError(f"{program} cannot be run in the sandbox: {error}") from None
        if word == "refused":
            step, number = why[0], int(why[1])
            is_absent = number == errno.ENOENT and step == "program" and "/" not in program
            said = "not on PATH" if is_absent else os.strerror(number)
            about = folder if step == "folder" else None
            raise refusal(program, folder, {"error": said, "errno": number, "about": about})
        if word != "started":
            raise BenchError(LOST)

    def _listen(self) -> None:
        with suppress(ChannelClosed), self._reports as lines:
            for line in lines:
                for output in self._outputs:
                    output.await_delivery(only_announced=True)
                self._returncode = int(line.split()[1])
                self._ended.set()
        self._ended.set()
        self.gone.set()


class _Output:
    def __init__(self, channel: Channel, sink: Pipe) -> None:
        self._channel, self._sink = channel, sink
        self._changed = threading.Condition()
        self._delivered = 0.0
        self._waits_since = math.inf  # for room in the pipe
        in_background(self._deliver)

    def await_delivery(self, *, only_announced: bool) -> None:
        """So that a reader who then takes what is in the pipe has it all."""
        goal = self._channel.announced if only_announced else math.inf
        deadline = time.monotonic() + ANSWER_SECONDS  # should the engine hang
        with self._changed:
            while self._delivered < goal:
                if time.monotonic() > min(deadline, self._waits_since + UNREAD_SECONDS):
                    return
                self._changed.wait(0.1)

    def _deliver(self) -> None:
        with suppress(ChannelClosed, OSError), self._sink, self._channel:
            while data := self._channel.receive():
                size, self._waits_since = len(data), time.monotonic()
                while data:
                    data = data[self._sink.write(data) :]
                self._count(size)
        self._count(math.inf)

    def _count(self, size: float) -> None:
        with self._changed:
            self._delivered, self._waits_since = self._delivered + size, math.inf
            self._changed.notify_all()


def _feed(source: Pipe, channel: Channel) -> None:
    with suppress(ChannelClosed, OSError), source:
        while data := source.read(CHUNK):
            channel.send(data)
    channel.end()
    channel.forget()
