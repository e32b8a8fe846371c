"""A bound on the time that a library may spend on code, which can be anything."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pytest_retort.errors import NotMeasured

CPU_SECONDS = 20.0  # not the clock's, so that a busy machine gives the same figures


class _OutOfTime(BaseException):
    """No `except Exception` in a library can swallow it."""


@contextmanager
def within_patience(doing: str) -> Iterator[None]:
    """Only a signal can stop a regular expression, and only the main thread gets signals."""
    if threading.current_thread() is not threading.main_thread():
        raise NotMeasured(f"{doing} cannot be given a time limit outside the main thread")
    previous = signal.signal(signal.SIGVTALRM, _give_up)
    try:
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except _OutOfTime:
        raise NotMeasured(f"{doing} took over {CPU_SECONDS:g} s of CPU time") from None
    finally:
        signal.signal(signal.SIGVTALRM, previous)


def _give_up(*_: object) -> None:
    raise _OutOfTime
