"""Decides when a running agent must stop."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pytest_retort.agents.logs.credit import substitution
from pytest_retort.agents.logs.errors import ProviderError
from pytest_retort.agents.protocol import Job
from pytest_retort.pauses import pause_clock
from pytest_retort.trees import walk
from pytest_retort.values.attempt import Ending, Stop, Usage
from pytest_retort.values.cell import Limits

SLEEP_SECONDS = 3  # the clocks part by more than this only when the machine sleeps
PROGRESS_SECONDS = 0.2
# A CLI retries for minutes. Until its first reply nothing is lost by giving up sooner.
FIRST_REPLY_RETRY_SECONDS = 20
LATER_RETRY_SECONDS = 600  # some never give up
USED_UP_BY_RETRIES = (Ending.TIME_LIMIT, Ending.STALL_LIMIT, Ending.TURN_LIMIT)


class LimitClock:
    """The agent's clock. Make it as the agent starts, and call `check` several times a second."""

    def __init__(self, job: Job) -> None:
        self._job, self._now = job, pause_clock().running_time
        self._limits = job.cell.limits
        self._started = self._active = self._now()
        self._slept_before = _clock_with_sleep() - time.monotonic()
        self._errors_since = 0.0
        self._last_error: Stop | None = None
        self._told: tuple[float, Usage | None] = (self._started, None)

    @property
    def seconds(self) -> float:
        return self._now() - self._started

    def saw_output(self) -> None:
        self._active = self._now()

    def check(self, usage: Usage, *, retrying: Stop | None = None) -> Stop | None:
        """Why to stop now. `retrying` is the provider's last error, until a reply comes."""
        stop = self.suspended() or spent(self._limits, usage) or self._tell(usage)
        # Only once the main model is known: a side request may come before the first reply.
        stop = stop or (substitution(self._job.cell.model, usage) if usage.main_models else None)
        stop = stop or self._out_of_time() or self._stalled()
        if stop and retrying and stop.ending in USED_UP_BY_RETRIES:
            return replace(retrying, detail=f"{retrying.detail}; then {stop.detail}")
        return stop or (retrying if self._keeps_failing(retrying, usage) else None)

    def suspended(self) -> Stop | None:
        slept = _clock_with_sleep() - time.monotonic() - self._slept_before
        if slept < SLEEP_SECONDS:
            return None
        return Stop(ending=Ending.INTERRUPTED, detail=f"the machine slept for {slept:.0f} s")

    def _keeps_failing(self, error: Stop | None, usage: Usage) -> bool:
        """Judged only as an error comes in, so a slow reply that follows one is never cut off."""
        earlier, self._last_error = self._last_error, error
        if error is None or error is earlier:
            return False
        now = self._now()
        if earlier is None:
            self._errors_since = now
        if usage.turns:
            return now - self._errors_since > LATER_RETRY_SECONDS
        named = error.retry_at if isinstance(error, ProviderError) else None
        next_try = now + (named - time.time() if named else 0)
        return next_try - self._errors_since > FIRST_REPLY_RETRY_SECONDS

    def _tell(self, usage: Usage) -> Stop | None:
        when, told = self._told
        if usage == told and self._now() - when < PROGRESS_SECONDS:
            return None
        self._told = (self._now(), usage)
        return self._job.progress(usage)

    def _out_of_time(self) -> Stop | None:
        minutes = self._limits.timeout_minutes
        if minutes is None or self.seconds < minutes * 60:
            return None
        return Stop(ending=Ending.TIME_LIMIT, detail=f"it hit the time limit of {minutes:g} min")

    def _stalled(self) -> Stop | None:
        minutes = self._limits.stall_minutes
        self._active = max(self._active, self._job.heard_at())
        if not minutes or self._now() - self._active < minutes * 60:
            return None
        # Files are looked at only now: a walk of the workspace is too slow for each check.
        folder = self._job.workspace.spec.cwd
        inside = self._job.box.seconds_since_change(folder)
        changed_ago = max(time.time() - _last_change(folder) if inside is None else inside, 0)
        if changed_ago < minutes * 60:
            self._active = self._now() - changed_ago
            return None
        detail = f"it stalled: no output and no file change for {minutes:g} min"
        return Stop(ending=Ending.STALL_LIMIT, detail=detail)


def spent(limits: Limits, usage: Usage) -> Stop | None:
    """The turn or cost limit that this usage is past."""
    if limits.max_turns is not None and (usage.turns or 0) > limits.max_turns:
        return Stop(ending=Ending.TURN_LIMIT, detail=f"it hit the turn limit of {limits.max_turns}")
    if limits.cost_usd is not None and (usage.cost_usd or 0) > limits.cost_usd:
        return Stop(
            ending=Ending.COST_LIMIT, detail=f"it hit the cost limit of ${limits.cost_usd:g}"
        )
    return None


def _clock_with_sleep() -> float:
    # time.monotonic stands still during a suspend. On macOS CLOCK_MONOTONIC does not.
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


def _last_change(root: Path) -> float:
    newest = 0.0
    for folder, entries in walk(root):
        for path in (root / folder, *map(Path, entries)):
            with suppress(OSError):
                newest = max(newest, path.lstat().st_ctime)
    return newest
