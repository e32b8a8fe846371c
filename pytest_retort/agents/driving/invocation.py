"""Runs an agent's program in its box, holds it to its limits, and says how it ended."""

from __future__ import annotations

import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pytest_retort.agents.costs.prices import overrides_of, price_of
from pytest_retort.agents.driving.environment import expose_loopback, link_mounts, users_mcp_urls
from pytest_retort.agents.driving.exit_note import (
    EXIT_NOTE_VARIABLE,
    ended_by_itself,
    exit_note,
    read_note,
)
from pytest_retort.agents.driving.limits import LimitClock, spent
from pytest_retort.agents.driving.login import SharedLogin
from pytest_retort.agents.driving.streams import TICK_SECONDS, Streams
from pytest_retort.agents.logs.credit import credited
from pytest_retort.agents.logs.errors import brief, ended_by
from pytest_retort.agents.logs.raw import RawLog
from pytest_retort.agents.logs.reader import LogReader
from pytest_retort.agents.logs.redact import Redactor
from pytest_retort.agents.protocol import Job
from pytest_retort.pauses import pause_clock
from pytest_retort.values.attempt import Attempt, Ending, Stop, Usage

ASKING_SECONDS = 2.5  # from the request to stop until SIGTERM,
GRACE_SECONDS = 1  # and from then until SIGKILL
LINGER_SECONDS = 3  # how long it may stay alive after its result
BACKGROUND_SECONDS = 300  # and how long while it waits for a task, which may be a server
OUTSIDE_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)
KEYBOARD = Stop(ending=Ending.INTERRUPTED, detail="it was interrupted")


@dataclass(frozen=True, kw_only=True)
class Invocation:
    """How to start an agent's program."""

    args: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    stdin: str = ""
    urls: Sequence[str | None] = ()  # servers that it must reach, beside those named in `env`
    # New JSON lines from its own files, for the reader and the log. Polled; never raises.
    side_lines: Callable[[], bytes] = field(default=lambda: b"")
    side_files: Sequence[Path] = ()  # the files or folders that those lines come from
    login: SharedLogin | None = None
    stop_signal: int = signal.SIGINT  # the one after which it still reports its usage


def run_invocation(
    job: Job, invocation: Invocation, reader: LogReader, redactor: Redactor
) -> Attempt:
    link_mounts(job)
    expose_loopback(job, invocation.env, *invocation.urls, *users_mcp_urls(job.workspace))
    price_of(job.cell.model, overrides_of(job.cell))  # loads the price list, outside the clock
    return _AgentRun(job, invocation, reader, redactor).run()


class _AgentRun:
    def __init__(self, job: Job, invocation: Invocation, reader: LogReader, redactor: Redactor):
        self._job, self._invocation, self._reader = job, invocation, reader
        self._redactor = redactor
        self._stop: Stop | None = None
        self._seconds: float | None = None
        self._exit_code: int | None = None
        self._keyboard = False
        log = RawLog(job.folder)
        try:
            note = exit_note(job.workspace.spec.root)
            note.unlink(missing_ok=True)
            env = {**invocation.env, EXIT_NOTE_VARIABLE: str(note)}
            self._process = job.box.start(invocation.args, env=env)
        except BaseException:
            log.close()
            raise
        self._clock = LimitClock(job)
        self._streams = Streams(
            self._process,
            stdin=invocation.stdin,
            log=log,
            reader=reader,
            redactor=redactor,
            side_lines=self._side_lines,
            on_output=self._clock.saw_output,
        )

    def run(self) -> Attempt:
        self._streams.start()
        try:
            with pause_clock().stopping_too(self._process.signal):
                self._follow()
        except KeyboardInterrupt:
            self._keyboard, self._stop = True, KEYBOARD
        finally:
            self._seconds = self._seconds or self._clock.seconds
            self._end()
        from_outside = self._stop and self._stop.ending in (Ending.INTERRUPTED, Ending.CAPPED)
        root = self._job.workspace.spec.root
        self._job.box.sync(exit_note(root))
        if from_outside and ended_by_itself(read_note(root)):
            self._stop, self._exit_code = None, 0  # our signal came too late, so the work is whole
        stop = self._stop or self._own_ending()
        attempt = Attempt(
            duration_seconds=self._seconds,
            exit_code=self._exit_code,
            usage=self._reader.usage(),
            last_message=self._reader.last_message,
            steps=self._reader.transcript(),
            keyboard_interrupt=self._keyboard,
        )
        attempt = credited(
            ended_by(stop, attempt),
            self._job.cell.model,
            shows_replies=self._reader.gives_result,
            hint=self._last_errors(),
        )
        return self._redactor.value(attempt)

    def _follow(self) -> None:
        """Return when the agent has ended, or is to be ended."""
        reader, clock = self._reader, self._clock
        result: tuple[float, Usage] | None = None  # when its last one came, and with what usage
        busy_at, waited = 0.0, False
        while (exit_code := self._process.wait(TICK_SECONDS)) is None:
            with self._streams.lock:
                usage, done, retrying = reader.usage(), reader.done, reader.retrying
                awaits_tasks = reader.awaits_tasks and not reader.ending
            if not done:
                result, waited = None, False
            elif result is None or result[1].turns != usage.turns:
                result, busy_at = (clock.seconds, usage), clock.seconds
            if result is None or awaits_tasks:
                busy_at, waited = clock.seconds, result is not None
                stop = self._fault() or reader.fatal or clock.check(usage, retrying=retrying)
                # A wait for tasks is no fault of the work: when its time is up, the result stands.
                if stop and not (result and stop.ending in (Ending.TIME_LIMIT, Ending.STALL_LIMIT)):
                    self._stop = stop
                if stop or (result and clock.seconds - result[0] > BACKGROUND_SECONDS):
                    break
            elif clock.seconds - busy_at > LINGER_SECONDS:
                break
        self._exit_code = exit_code
        self._seconds = result[0] if result and (waited or exit_code is None) else clock.seconds

    def _end(self) -> None:
        """Ask it to stop, then make sure. Ctrl-C now only cuts the asking short."""
        try:
            if self._process.wait(0) is None and not (self._reader.done and self._stop is None):
                with suppress(OSError):
                    self._process.signal(self._invocation.stop_signal)
                self._exit_code = self._process.wait(ASKING_SECONDS)
        except KeyboardInterrupt:
            self._keyboard = True
        while self._streams.is_alive():
            try:
                self._process.stop(GRACE_SECONDS)
                self._streams.close()
            except KeyboardInterrupt:
                self._keyboard = True

    def _side_lines(self) -> bytes:
        # First, so that any token which those lines hold is known, and masked.
        self._job.box.sync(*self._invocation.side_files)
        if login := self._invocation.login:
            self._redactor.add(login.try_sync(self._job.box))
        return self._invocation.side_lines()

    def _fault(self) -> Stop | None:
        if self._streams.fault is None:
            return None
        detail = f"the agent's log could not be kept: {self._streams.fault!r}"
        return Stop(ending=Ending.BROKEN, detail=detail)

    def _own_ending(self) -> Stop | None:
        """For an agent that we did not stop. A limit counts even if it ended before we looked."""
        return (
            self._fault()
            or self._clock.suspended()
            or spent(self._job.cell.limits, self._reader.usage())
            or self._reader.ending_at(self._exit_code)
            or self._died()
        )

    def _died(self) -> Stop | None:
        code = self._exit_code
        if self._reader.done or not code:
            return None
        # A wrapper script may end with the code of a server that it stopped, but not by SIGKILL.
        of_a_child = OUTSIDE_SIGNALS if self._reader.gives_result else (signal.SIGKILL,)
        if -code in OUTSIDE_SIGNALS or code - 128 in of_a_child:
            name = signal.Signals(-code if code < 0 else code - 128).name
            return Stop(ending=Ending.INTERRUPTED, detail=f"the agent was ended by {name}")
        if not self._reader.gives_result:
            return None
        detail = f"the agent exited with code {code} and no result. {self._last_errors()}"
        return self._reader.retrying or Stop(ending=Ending.BROKEN, detail=detail.strip())

    def _last_errors(self) -> str:
        lines = self._streams.stderr_end.decode(errors="replace").strip().splitlines()
        return brief(" ".join(lines[-3:]))
