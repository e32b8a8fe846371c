"""The run folder of a launch in progress, written as the launch goes."""

from __future__ import annotations

import fcntl
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from pytest_retort.errors import BenchError
from pytest_retort.store.folder import RUNS, RunFolder
from pytest_retort.values.attempt import Usage
from pytest_retort.values.cell import Cell
from pytest_retort.values.run import Launch

LOCK = ".lock"
USAGE_INTERVAL = 0.5


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def new_launch(cell: Cell, run_id: str, session: str) -> Launch:
    return Launch(
        id=run_id,
        experiment=cell.experiment,
        session=session,
        task=cell.task.name,
        replicate=cell.replicate,
        launch=cell.launch,
        attempt=cell.attempt,
        factors=dict(cell.factors),
        language=cell.language,
        agent=cell.agent,
        agent_kind=cell.profile.kind,
        model=cell.model,
        effort=cell.effort,
        prompt=cell.prompt,
        tooling=cell.tooling,
        task_source=cell.task.source,
        task_description=cell.task.description,
        limits=asdict(cell.limits),
    )


def hold(path: Path) -> IO[str]:
    """A lock that says "in use" until it is closed, or its process dies."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = path.open("w")
    except OSError as error:
        raise BenchError(f"Cannot create {path}: {error.strerror}.") from error
    fcntl.flock(lock, fcntl.LOCK_EX)
    return lock


def is_held(path: Path) -> bool:
    try:
        with path.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        pass
    return False


class Journal:
    """Nothing is on disk until the first `write`: a cell that is skipped leaves no folder."""

    def __init__(
        self, results_dir: Path, launch: Launch, written: Callable[[Launch], None]
    ) -> None:
        self.launch = launch
        self.folder = RunFolder(results_dir / RUNS / launch.id)
        self._written = written
        self._lock: IO[str] | None = None
        self._usage_written_at = 0.0

    @property
    def started(self) -> bool:
        return self.launch.started_at is not None

    def note(self, **fields: Any) -> None:
        self.launch = replace(self.launch, **fields)

    def write(self, *, durable: bool = True, **fields: Any) -> None:
        self.note(started_at=self.launch.started_at or now(), **fields)
        self._lock = self._lock or hold(self.folder.path / LOCK)
        self.folder.write_launch(self.launch, durable=durable)
        self._written(self.launch)

    def write_usage(self, usage: Usage) -> None:
        """So that the spend is known even if this process is killed."""
        is_due = time.monotonic() - self._usage_written_at > USAGE_INTERVAL
        if is_due and usage != (self.launch.usage_so_far or Usage()):
            self._usage_written_at = time.monotonic()
            self.write(usage_so_far=usage, durable=False)

    def close(self) -> None:
        if self._lock:
            (self.folder.path / LOCK).unlink(missing_ok=True)
            self._lock.close()
            self._lock = None
