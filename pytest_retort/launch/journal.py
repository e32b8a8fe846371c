"""The run folder of a launch in progress, written as the launch goes."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO, Any

from pytest_retort.locks import hold
from pytest_retort.store.folder import RunFolder
from pytest_retort.values.attempt import Usage
from pytest_retort.values.cell import Cell, Profile
from pytest_retort.values.run import Launch, now

USAGE_INTERVAL = 0.5
CONTEXT_SETTINGS = ("context_length", "context_threshold", "max_output_tokens")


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
        settings=_model_settings(cell.profile),
        limits=asdict(cell.limits),
    )


def _model_settings(profile: Profile) -> dict[str, Any]:
    """Not its other options: a command line may hold a key."""
    sampling = profile.options.get("sampling")
    sizes = {key: profile.options[key] for key in CONTEXT_SETTINGS if key in profile.options}
    return {**(sampling if isinstance(sampling, Mapping) else {}), **sizes}


class Journal:
    """Nothing is on disk until the first `write`: a cell that is skipped leaves no folder."""

    def __init__(
        self, results_dir: Path, launch: Launch, written: Callable[[Launch], None]
    ) -> None:
        self.launch = launch
        self.folder = RunFolder.of(results_dir, launch.id)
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
        self._lock = self._lock or hold(self.folder.lock)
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
            self.folder.lock.unlink(missing_ok=True)
            self._lock.close()
            self._lock = None
