"""What a process that runs cells asks of the dispatcher, directly or over an execnet channel."""

from __future__ import annotations

import queue
import threading
from contextlib import suppress
from typing import Any, Protocol

from pytest_retort.errors import BenchError
from pytest_retort.launch.context import RunContext
from pytest_retort.scheduling.state import WAIT, Order, Outcome
from pytest_retort.session.signals import Interruption
from pytest_retort.store.folder import RunFolder
from pytest_retort.store.packing import pack, unpack
from pytest_retort.store.serialising import from_plain, plain
from pytest_retort.trees import remove
from pytest_retort.values.attempt import Stop, Usage
from pytest_retort.values.run import Launch

REPLY, FAILURE, STOP = "reply", "failure", "stop"  # what the controller sends
LOST = "pytest's controller is gone"


class LinkLost(BenchError):
    """The controller is gone."""


class Link(Protocol):
    """The Dispatcher itself without xdist, and a channel to it with."""

    def next_order(self, worker: str) -> Order | None: ...

    def has_more(self, worker: str) -> bool: ...

    def journal(self, name: str, launch: Launch) -> None: ...

    def progress(self, name: str, usage: Usage, seconds: float) -> Stop | None: ...

    def finish(self, name: str, problem: str = "") -> Outcome | None: ...

    def abandon(self, name: str, reason: str) -> Outcome: ...

    def interrupt(self, reason: str) -> None: ...


def encode(value: object) -> Any:
    return value if isinstance(value, bytes) else plain(value)


class ChannelLink:
    """The Dispatcher's methods, called over the channel."""

    def __init__(self, channel: Any, interruption: Interruption) -> None:
        self._channel = channel
        self._interruption = interruption
        self._replies: queue.SimpleQueue[tuple[str, Any] | None] = queue.SimpleQueue()
        self._one_call = threading.Lock()
        channel.setcallback(self._receive, endmarker=None)

    def next_order(self, worker: str) -> Order | None:
        order = self._call("next_order", worker)
        return from_plain(Order, order) if order else None

    def has_more(self, worker: str) -> bool:
        with suppress(LinkLost):
            return bool(self._call("has_more", worker))
        return False

    def journal(self, name: str, launch: Launch) -> None:
        with suppress(LinkLost):  # the folder is the journal; a resume will find it
            self._call("journal", name, launch)

    def progress(self, name: str, usage: Usage, seconds: float) -> Stop | None:
        with suppress(LinkLost):  # losing the channel is an interruption, which stops the agent
            if stop := self._call("progress", name, usage, seconds):
                return from_plain(Stop, stop)
        return None

    def finish(self, name: str, problem: str = "") -> Outcome | None:
        outcome = self._call("finish", name, problem)
        return from_plain(Outcome, outcome) if outcome else None

    def abandon(self, name: str, reason: str) -> Outcome:
        return from_plain(Outcome, self._call("abandon", name, reason))

    def interrupt(self, reason: str) -> None:
        self._call("interrupt", reason)

    def _call(self, method: str, *arguments: object) -> Any:
        with self._one_call:
            try:
                self._channel.send((method, [encode(argument) for argument in arguments]))
            except OSError:
                raise LinkLost(LOST) from None
            reply = self._replies.get()
            if reply is None:
                self._replies.put(None)
                raise LinkLost(LOST)
        if reply[0] == FAILURE:
            raise BenchError(reply[1])
        return reply[1]

    def _receive(self, message: tuple[str, Any] | None) -> None:
        if message is None or message[0] == STOP:
            self._interruption.request(message[1] if message else LOST)
        if message is None or message[0] != STOP:
            self._replies.put(message)


class RemoteLink(ChannelLink):
    """With no shared folder, run folders travel too. One is removed here only once it is there."""

    def __init__(self, channel: Any, interruption: Interruption, context: RunContext) -> None:
        super().__init__(channel, interruption)
        self._context = context
        self._order = WAIT

    def next_order(self, worker: str) -> Order | None:
        if (order := super().next_order(worker)) is None:
            return None
        self._order = order
        if needed := order.run_id if order.action == "score" else order.first_try:
            unpack(self._call("fetch_folder", needed), self._context.folder(needed))
        return order

    def finish(self, name: str, problem: str = "") -> Outcome | None:
        try:
            self.deliver(self._context.folder(self._order.run_id))
        except LinkLost:
            raise
        except (BenchError, OSError) as error:
            problem = problem or f"the run's folder stays on its worker's machine: {error}"
        if self._order.first_try:
            remove(self._context.folder(self._order.first_try).path)
        return super().finish(name, problem)

    def deliver(self, folder: RunFolder) -> None:
        self._call("store_folder", folder.path.name, pack(folder))
        remove(folder.path)
