"""The run folder of a launch in progress, written as the launch goes."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import IO, Any

from pytest_retort.errors import BenchError
from pytest_retort.launch.context import RunContext
from pytest_retort.locks import hold
from pytest_retort.values.attempt import Stop, Usage
from pytest_retort.values.cell import Cell
from pytest_retort.values.run import Launch, now
from pytest_retort.values.score import Score
from pytest_retort.workspace.layout import Workspace

USAGE_INTERVAL = 0.5
RESERVE_BYTES = 2**18  # given up on a full disk, so that how the agent ended can still be written


@dataclass(frozen=True, kw_only=True)
class LaunchRequest:
    cell: Cell  # as the matrix has it, which names the run
    run_id: str
    first_try: str | None = None  # for a second try, the run whose work it starts from
    load_model: bool = False  # run the profile's `prepare` first
    judge_refusal: str | None = None  # why the judge could not run for an earlier cell
    task_is_checked: bool = False


@dataclass(frozen=True, kw_only=True)
class Listener:
    """How a launch keeps in touch with whoever ordered it."""

    written: Callable[[Launch], None] = lambda launch: None
    progress: Callable[[Usage, float], Stop | None] = lambda usage, seconds: None
    # Entered while paid work is not yet safe: no signal may raise inside it.
    shield: Callable[[], AbstractContextManager[object]] = nullcontext


class Journal:
    """Nothing is on disk until the first `write`: a cell that is skipped leaves no folder."""

    def __init__(
        self, request: LaunchRequest, context: RunContext, listener: Listener | None = None
    ) -> None:
        cell = request.cell
        self.request = request
        self.listener = listener or Listener()
        self.folder = context.folder(request.run_id)
        self.launch = Launch(
            id=request.run_id,
            experiment=cell.experiment,
            session=context.session,
            task=cell.task.name,
            replicate=cell.replicate,
            launch=cell.launch,
            attempt=cell.attempt,
            factors=dict(cell.factors),
            task_source=cell.task.source,
            task_description=cell.task.description,
            tags=cell.task.tags,
            raced=context.raced,
        )
        # What `record_error` needs, should a later step raise.
        self.cell = cell  # as it runs, which a fixture may have changed
        self.workspace: Workspace | None = None
        self.has_unarchived_work = False
        self.draft_score: Score | None = None  # not stored yet, but its judge is paid
        self.stored_score: Score | None = None
        self._lock: IO[str] | None = None
        self._usage_written_at = 0.0

    @property
    def started(self) -> bool:
        return self.launch.started_at is not None

    def note(self, **fields: Any) -> None:
        """For the next `write`."""
        self.launch = replace(self.launch, **fields)

    def note_disturbances(self, phase: str, seen: str) -> None:
        if seen:
            self.note(disturbances={**self.launch.disturbances, phase: seen})

    def write(self, *, durable: bool = True, **fields: Any) -> None:
        self.note(started_at=self.launch.started_at or now(), **fields)
        if self._lock is None:
            self._lock = hold(self.folder.lock)
            with suppress(OSError):
                self.folder.reserve.write_bytes(bytes(RESERVE_BYTES))
        try:
            self.folder.write_launch(self.launch, durable=durable)
        except BenchError:
            if self.launch.result is None:
                raise
            self.folder.reserve.unlink(missing_ok=True)
            self.folder.write_launch(self.launch, durable=durable)
        self.listener.written(self.launch)

    def write_usage(self, usage: Usage) -> None:
        """So that the spend is known even if this process is killed."""
        is_due = time.monotonic() - self._usage_written_at > USAGE_INTERVAL
        if is_due and usage != (self.launch.usage_so_far or Usage()):
            self._usage_written_at = time.monotonic()
            self.write(usage_so_far=usage, durable=False)

    def close(self) -> None:
        if self._lock:
            self.folder.reserve.unlink(missing_ok=True)
            self.folder.lock.unlink(missing_ok=True)
            self._lock.close()
            self._lock = None
