"""What all launches of one process share, and what must hold before any of them spends."""

from __future__ import annotations

import shutil
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pytest_retort.agents.logs.redact import Redactor
from pytest_retort.agents.protocol import Readiness
from pytest_retort.errors import BenchError, MissingProgram
from pytest_retort.launch.fingerprint import Fingerprints
from pytest_retort.running.registry import Registry
from pytest_retort.sandboxes.choose import choose_sandbox
from pytest_retort.sandboxes.protocol import Sandbox
from pytest_retort.scoring.judge.connection import judge_connection
from pytest_retort.scoring.preflight import check_task
from pytest_retort.store.folder import RunFolder, new_run_id
from pytest_retort.values.cell import Cell, SandboxSettings
from pytest_retort.workspace.places import Folders, workspace_parent
from pytest_retort.workspace.provision import passed_variables, probe_toolchain

ROOM_TO_START = 100_000_000  # bytes
ROOM_WHEN_FULL = 5_000_000


@dataclass(kw_only=True)
class RunContext:
    registry: Registry
    results_dir: Path
    session: str
    workspace_root: Path | None = None
    keep_workspaces: bool = False
    hidden: tuple[Path, ...] = ()  # beside each cell's own task, the results and the workspaces
    raced: bool = False
    judge_trouble: str | None = None  # found in scoring a cell, and sure to meet the next
    _sandboxes: dict[SandboxSettings, Sandbox] = field(default_factory=dict, init=False)
    _sound_tasks: set[str] = field(default_factory=set, init=False)

    @cached_property
    def fingerprints(self) -> Fingerprints:
        return Fingerprints(self.registry)

    def folder(self, run_id: str) -> RunFolder:
        return RunFolder.of(self.results_dir, run_id)

    def place(self, run_id: str) -> Folders:
        return Folders(workspace_parent(self.workspace_root), run_id)

    def sandbox(self, cell: Cell) -> Sandbox:
        if cell.sandbox not in self._sandboxes:
            self._sandboxes[cell.sandbox] = choose_sandbox(cell.sandbox, self.registry.sandboxes)
        return self._sandboxes[cell.sandbox]

    def toolchain_version(self, cell: Cell) -> str:
        """Raises BenchError if the toolchain or the sandbox is missing."""
        return probe_toolchain(
            cell,
            run_id=new_run_id(),
            language=self.registry.languages[cell.language],
            sandbox=self.sandbox(cell),
            parent=self.workspace_root,
        )

    def redactor(self, cell: Cell) -> Redactor:
        passed = passed_variables(cell.task)
        secrets = [*passed.values(), *self.registry.agent_for(cell).secrets(cell).values()]
        judge = judge_connection(cell)
        return Redactor([*secrets, *(judge.secrets().values() if judge else ())])

    def check_task(self, cell: Cell) -> None:
        if cell.task.name not in self._sound_tasks:
            check_task(cell.task, has_judge=cell.judge is not None)
            self._sound_tasks.add(cell.task.name)

    def check_ready(self, cell: Cell) -> Readiness:
        """Raises unless this cell's work could be made, kept and scored here."""
        readiness = self.registry.agent_for(cell).inspect(cell)
        if missing := readiness.missing or self.registry.tool_for(cell).missing():
            raise MissingProgram(missing)
        if judge := judge_connection(cell):
            judge.check_ready()
        if self.judge_trouble:
            raise BenchError(self.judge_trouble)
        self.check_task(cell)
        if problem := self.disk_problem(ROOM_TO_START):
            raise BenchError(problem)
        return readiness

    def disk_problem(self, room: int) -> str | None:
        for folder in (self.results_dir, workspace_parent(self.workspace_root)):
            existing = next(path for path in (folder, *folder.parents) if path.exists())
            if (free := shutil.disk_usage(existing).free) < room:
                return f"The disk that holds {folder} is full: {free // 1_000_000} MB is free."
        return None
