"""What the user sees while cells run."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

import pytest

from pytest_retort.reports.figures import dollars, duration
from pytest_retort.reports.render import one_line, printable
from pytest_retort.scheduling.budget import has_unknown_cost
from pytest_retort.scheduling.dispatcher import StoredRun
from pytest_retort.scheduling.progress import RunningCell
from pytest_retort.session.internals import hide_percentages

TICK_SECONDS = 0.5
LONGEST_SILENCE = 300  # CI systems end a job that is silent for ten minutes
LONGEST_REASON = 160
COLOURS = {"passed": "green", "failed": "red"}


class Terminal:
    def __init__(self, config: pytest.Config, heartbeat_seconds: float) -> None:
        self._config = config
        self._heartbeat_seconds = heartbeat_seconds
        self._next_beat: dict[str, float] = {}
        self._reporter: pytest.TerminalReporter | None = None
        self._uncaptured: TextIO | None = None

    def open(self) -> None:
        self._reporter = self._config.pluginmanager.get_plugin("terminalreporter")
        if self._reporter:
            self._reporter.showfspath = False
            hide_percentages(self._reporter)
            # While a cell runs in this process, pytest captures its standard output.
            with suppress(OSError, ValueError):
                self._uncaptured = os.fdopen(os.dup(sys.stdout.fileno()), "w", errors="replace")

    def close(self) -> None:
        if self._uncaptured:
            with suppress(OSError):
                self._uncaptured.close()
            self._uncaptured = None

    def write(self, lines: Iterable[str], **markup: bool) -> None:
        if self._reporter:
            with suppress(OSError):  # a closed terminal must not stop the recording
                for line in lines:
                    self._reporter.write_line(printable(line), **markup)
                self._reporter.flush()

    def say(self, lines: Iterable[str]) -> None:
        self.write(f"retort: {line}" for line in lines)

    def result(self, stored: StoredRun) -> None:
        run = stored.run
        cost = "cost unknown" if has_unknown_cost(run) else dollars(run.cost_usd or 0)
        has_run = run.duration_seconds is not None or "agent" in run.disturbances
        figures = [duration(run.duration_seconds), cost] if has_run else []
        reason = one_line(run.reason or "")
        if len(reason) > LONGEST_REASON:
            reason = reason[: LONGEST_REASON - 1] + "…"
        flaky = "flaky" if run.flaky else ""
        next_step = f"({stored.next_step})" if stored.next_step else ""
        line = "  ".join(
            filter(None, [f"{run.status:6}", stored.name, *figures, flaky, reason, next_step])
        )
        self.write([line], **{COLOURS.get(run.status, "yellow"): True})

    def heartbeat(self, running: Iterable[RunningCell]) -> None:
        """Called from the ticking thread. The pauses between a cell's lines double."""
        for cell in running:
            key = f"{cell.run_id} {cell.phase}"
            if cell.seconds >= self._next_beat.get(key, self._heartbeat_seconds):
                self._next_beat[key] = cell.seconds + min(cell.seconds, LONGEST_SILENCE)
                spent = f", {dollars(cell.cost_usd)} so far" if cell.cost_usd else ""
                self.write_now(f"still {cell.phase}  {cell.name}  {duration(cell.seconds)}{spent}")

    def write_now(self, line: str) -> None:
        """From any thread, and while a cell runs."""
        if self._uncaptured:
            with suppress(OSError):
                print(line, file=self._uncaptured, flush=True)


@contextmanager
def ticking(tick: Callable[[], None]) -> Iterator[None]:
    done = threading.Event()

    def repeat() -> None:
        tick()
        while not done.wait(TICK_SECONDS):
            tick()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
