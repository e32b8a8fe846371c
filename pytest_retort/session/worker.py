"""An xdist worker's side: its channel to the controller, and the items that it is sent."""

from __future__ import annotations

import queue
import threading
from collections.abc import Generator, Mapping
from contextlib import suppress
from typing import Any

import pytest

from pytest_retort.errors import BadInput, BenchError
from pytest_retort.launch.context import RunContext
from pytest_retort.launch.recovery import close_orphan
from pytest_retort.locks import hold, is_held
from pytest_retort.scheduling.state import Order, Outcome
from pytest_retort.session.channel import FAILURE, STOP, encode
from pytest_retort.session.experiment import Experiment
from pytest_retort.session.link import LinkLost
from pytest_retort.session.signals import Interruption
from pytest_retort.store.folder import RunFolder, run_folders
from pytest_retort.store.packing import pack, unpack
from pytest_retort.store.serialising import from_plain
from pytest_retort.values.attempt import Stop, Usage
from pytest_retort.values.run import Launch
from pytest_retort.workspace.copying import remove

LOST = "pytest's controller is gone"


class ChannelLink:
    """The Coordinator's methods, called over the channel."""

    def __init__(self, channel: Any, interruption: Interruption) -> None:
        self._channel = channel
        self._interruption = interruption
        self._replies: queue.SimpleQueue[tuple[str, Any] | None] = queue.SimpleQueue()
        self._one_call = threading.Lock()
        channel.setcallback(self._receive, endmarker=None)

    def ask(self, name: str) -> Order:
        return from_plain(Order, self._call("ask", name))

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
        self._order = Order(action="wait")

    def ask(self, name: str) -> Order:
        self._order = order = super().ask(name)
        if borrowed := order.run_id if order.action == "score" else order.first_try:
            unpack(self._call("lend", borrowed), self._context.folder(borrowed))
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
        self._call("deliver", folder.path.name, pack(folder))
        remove(folder.path)


class Worker:
    def __init__(
        self, experiment: Experiment, interruption: Interruption, handed: Mapping[str, Any]
    ) -> None:
        self._experiment = experiment
        self._interruption = interruption
        self._is_echo = False
        channel = handed["channel"]
        self.link = (
            RemoteLink(channel, interruption, experiment.context)
            if handed["remote"]
            else ChannelLink(channel, interruption)
        )

    def pytest_sessionstart(self) -> None:
        """Hand in what a session that lost its controller left on this machine."""
        context = self._experiment.context
        if not isinstance(self.link, RemoteLink):
            return
        with hold(context.results_dir / "handing-in.lock"):  # one worker of a machine at a time
            for folder in run_folders(context.results_dir):
                with suppress(OSError, BadInput):  # one that is damaged stays, and blocks no other
                    if folder.record.exists() and folder.launch().session != context.session:
                        close_orphan(folder, None, context, "pytest was killed")
                        if not is_held(folder.lock):
                            self.link.deliver(folder)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        with self._interruption.listening():
            return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self) -> bool | None:
        """Every second call is the scheduler's echo of the one before: see `scheduler.py`."""
        is_echo, self._is_echo = self._is_echo, not self._is_echo
        return True if is_echo else None
