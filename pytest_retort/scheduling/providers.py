"""When an agent's cells may start: provider trouble, quotas, parallel limits and model loading."""

from __future__ import annotations

from collections import Counter
from datetime import UTC, datetime

from pytest_retort.values.attempt import Attempt, Ending
from pytest_retort.values.cell import Cell

TEMPORARY = (Ending.RATE_LIMIT, Ending.OUTAGE, Ending.QUOTA)
BACKOFF_FACTOR = 3
LONGEST_BACKOFF = 600


class Providers:
    def __init__(self, *, retries: int, wait_hours: float, backoff_seconds: float) -> None:
        self._retries = retries
        self._wait_seconds = wait_hours * 3600
        self._backoff_seconds = backoff_seconds
        self._stopped: dict[tuple[str, str | None], str] = {}  # by agent, and model or None
        self._paused_until: dict[tuple[str, str | None], float] = {}
        self._running: Counter[str] = Counter()
        self._serving: Counter[str] = Counter()  # by server, for profiles with `prepare`
        self._loaded: dict[str, tuple[str | None, str | None]] = {}
        self._loading: set[str] = set()

    def refusal(self, cell: Cell) -> str | None:
        return self._stopped.get((cell.agent, None)) or self._stopped.get((cell.agent, cell.model))

    def must_wait(self, cell: Cell, now: float) -> bool:
        most = cell.profile.max_parallel
        if self.is_paused(cell, now):
            return True
        if most is not None and self._running[cell.agent] >= most:
            return True
        server = _server(cell)
        return server in self._loading or (self.must_load(cell) and self._serving[server] > 0)

    def must_load(self, cell: Cell) -> bool:
        return bool(cell.profile.prepare) and self._loaded.get(_server(cell)) != model_load(cell)

    def enter(self, cell: Cell) -> None:
        self._running[cell.agent] += 1
        self._serving[_server(cell)] += 1
        if self.must_load(cell):
            self._loading.add(_server(cell))
            self._loaded.pop(_server(cell), None)

    def agent_started(self, cell: Cell) -> None:
        """Which shows that its `prepare`, if it had to run, has worked."""
        if _server(cell) in self._loading:
            self._loading.remove(_server(cell))
            self._loaded[_server(cell)] = model_load(cell)

    def leave(self, cell: Cell) -> None:
        self._running[cell.agent] -= 1
        self._serving[_server(cell)] -= 1
        self._loading.discard(_server(cell))

    def retry_time(
        self, cell: Cell, attempt: Attempt, retry_count: int, now: float
    ) -> float | None:
        """When to launch again, or None. `retry_count` counts this cell's earlier retries."""
        named = attempt.retry_at if attempt.retry_at and attempt.retry_at > now else None
        too_late = named is not None and named - now > self._wait_seconds
        ending, agent = attempt.ending, cell.agent
        scope = (agent, cell.model if attempt.model_only else None)
        whose = f"{agent} with {cell.model}" if scope[1] else agent
        # A login that has worked may work again, and the next launch finds out for nothing.
        is_temporary = ending in TEMPORARY or (ending == Ending.LOGIN and attempt.usage.turns)
        if ending == Ending.LOGIN and not is_temporary:
            self._stopped[scope] = f"{whose} could not log in: {attempt.detail}"
        elif ending == Ending.UNKNOWN_MODEL:
            self._stopped[agent, cell.model] = (
                f"{agent} does not know the model {cell.model}: {attempt.detail}"
            )
        elif ending == Ending.QUOTA and (too_late or attempt.retry_at is None):
            until = f" until {clock_time(named)}, past limits.wait_hours" if named else ""
            self._stopped[scope] = f"the quota of {whose} is used up{until}"
        elif ending == Ending.QUOTA and named:
            self._paused_until[scope] = named
            return named
        elif is_temporary and retry_count < self._retries and not too_late:
            pause = min(self._backoff_seconds * BACKOFF_FACTOR**retry_count, LONGEST_BACKOFF)
            return float(max(now + pause, named or 0))
        return None

    def is_paused(self, cell: Cell, now: float) -> bool:
        return any(self._paused_until.get((cell.agent, m), 0) > now for m in (None, cell.model))


def model_load(cell: Cell) -> tuple[str | None, str | None]:
    """What must be loaded for this cell; equal for all cells that need nothing."""
    return (cell.profile.prepare, cell.model) if cell.profile.prepare else (None, None)


def clock_time(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp, UTC):%Y-%m-%d %H:%M:%S} UTC"


def _server(cell: Cell) -> str:
    return cell.profile.base_url or cell.agent
