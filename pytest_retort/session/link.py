"""What a process that runs cells asks of the one that decides."""

from __future__ import annotations

from typing import Protocol

from pytest_retort.errors import BenchError
from pytest_retort.scheduling.state import Order, Outcome
from pytest_retort.values.attempt import Stop, Usage
from pytest_retort.values.run import Launch


class LinkLost(BenchError):
    """The controller is gone."""


class Link(Protocol):
    """The Coordinator itself without xdist, and a channel to it with."""

    def ask(self, name: str) -> Order: ...

    def journal(self, name: str, launch: Launch) -> None: ...

    def progress(self, name: str, usage: Usage, seconds: float) -> Stop | None: ...

    def finish(self, name: str, problem: str = "") -> Outcome | None: ...

    def abandon(self, name: str, reason: str) -> Outcome: ...

    def interrupt(self, reason: str) -> None: ...
