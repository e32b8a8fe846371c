"""Ctrl-C and SIGTERM as a request to stop, so that paid work is recorded first; and Ctrl-Z."""

from __future__ import annotations

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

from pytest_retort.pauses import pause_clock

# Wrappers such as `uv run` pass on a signal that the whole group has already had.
REPEAT_SECONDS = 2
CONFIRM_SECONDS = 5
PAUSE_WARNING = (
    "A pause leaves the time of each running agent unknown. "
    f"To pause all the same, press Ctrl-Z again within {CONFIRM_SECONDS} s."
)


@contextmanager
def confirming_ctrl_z(warn: Callable[[str], None] = lambda text: None) -> Iterator[None]:
    """The controller and its workers get the same signals, and so decide alike."""
    asked_at = -math.inf

    def handle(number: int, frame: FrameType | None) -> None:
        nonlocal asked_at
        if time.monotonic() - asked_at > CONFIRM_SECONDS:
            asked_at = time.monotonic()
            warn(PAUSE_WARNING)
        else:
            pause_clock().stop_process()

    is_main = threading.current_thread() is threading.main_thread()
    with ExitStack() as stack:
        if is_main and signal.getsignal(signal.SIGTSTP) == signal.SIG_DFL:
            stack.callback(signal.signal, signal.SIGTSTP, signal.signal(signal.SIGTSTP, handle))
        yield


class Interruption:
    def __init__(self) -> None:
        self.reason: str | None = None
        self._since = 0.0
        self._may_raise = False
        self._is_listening = False

    @contextmanager
    def listening(self, notify: Callable[[str], None] | None = None) -> Iterator[None]:
        """With `notify`, this is the user's own process: a second signal then ends it at once."""

        def handle(number: int, frame: FrameType | None) -> None:
            if notify and self.reason and time.monotonic() - self._since > REPEAT_SECONDS:
                raise KeyboardInterrupt
            if self.reason is None:
                self.reason = f"stopped by {signal.Signals(number).name}"
                self._since = time.monotonic()
            if notify:
                notify(self.reason)
            self._raise_if_allowed()

        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
            numbers.append(signal.SIGHUP)
        if threading.current_thread() is not threading.main_thread():
            numbers = []
        before = {number: signal.signal(number, handle) for number in numbers}
        self._is_listening = bool(numbers)
        try:
            yield
        finally:
            self._is_listening = False
            for number, handler in before.items():
                signal.signal(number, handler)

    def request(self, reason: str) -> None:
        """From another thread."""
        self.reason = self.reason or reason
        if self._is_listening:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    @contextmanager
    def breakable(self) -> Iterator[None]:
        """For work that is free to repeat: a request raises KeyboardInterrupt in it, once."""
        self._may_raise = True
        try:
            self._raise_if_allowed()
            yield
        finally:
            self._may_raise = False

    @contextmanager
    def shielded(self) -> Iterator[None]:
        """Within `breakable`: a request waits until the end of this block."""
        before, self._may_raise = self._may_raise, False
        yield
        self._may_raise = before
        self._raise_if_allowed()

    def _raise_if_allowed(self) -> None:
        if self._may_raise and self.reason:
            self._may_raise = False
            raise KeyboardInterrupt(self.reason)
