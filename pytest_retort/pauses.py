"""A clock that stands still while this process does, as under Ctrl-Z or on a frozen machine."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

SHORTEST_PAUSE = 2  # seconds; a busy machine makes a sleeping thread wait far less
TICK_SECONDS = 0.1


class PauseClock:
    def __init__(self) -> None:
        self._agents: list[Callable[[int], None]] = []
        self._paused = 0.0
        self._seen = time.monotonic()
        self._lock = threading.Lock()
        threading.Thread(target=self._tick, daemon=True).start()

    @property
    def paused(self) -> float:
        """Seconds so far. Whichever thread wakes first after a pause counts it."""
        with self._lock:
            gap = time.monotonic() - self._seen
            self._seen += gap
            self._paused += gap if gap > SHORTEST_PAUSE else 0
            return self._paused

    def running_time(self) -> float:
        return -self.paused + time.monotonic()

    @contextmanager
    def waiting_on_harness(self) -> Iterator[None]:
        """A long wait for the controller or the database is a pause too."""
        started = self.running_time()
        yield
        if (waited := self.running_time() - started) > SHORTEST_PAUSE:
            with self._lock:
                self._paused += waited

    @contextmanager
    def stopping_too(self, send: Callable[[int], None]) -> Iterator[None]:
        """`send` signals an agent, which would otherwise spend with no limit watching it."""
        self._agents.append(send)
        try:
            yield
        finally:
            self._agents.remove(send)

    def stop_process(self) -> None:
        """As Ctrl-Z does, with the agents. It returns once the process is continued."""
        handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        self._signal_agents(signal.SIGSTOP)
        signal.raise_signal(signal.SIGTSTP)
        self._signal_agents(signal.SIGCONT)
        signal.signal(signal.SIGTSTP, handler)

    def _signal_agents(self, number: int) -> None:
        for send in self._agents:
            with suppress(OSError):
                send(number)

    def _tick(self) -> None:
        while self.paused >= 0:
            time.sleep(TICK_SECONDS)


@cache
def pause_clock() -> PauseClock:
    return PauseClock()
