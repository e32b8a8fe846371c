"""What all launches of one process share."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pytest_retort.launch.fingerprint import Fingerprints
from pytest_retort.running.registry import Registry
from pytest_retort.store.folder import RunFolder
from pytest_retort.workspace.places import Folders, workspace_parent


@dataclass(frozen=True, kw_only=True)
class RunContext:
    registry: Registry
    results_dir: Path = field(default_factory=Path(".retort").absolute)
    session: str = ""
    workspace_root: Path | None = None
    keep_workspaces: bool = False
    hidden: tuple[Path, ...] = ()  # beside each cell's own task, the results and the workspaces
    raced: bool = False

    @cached_property
    def fingerprints(self) -> Fingerprints:
        return Fingerprints(self.registry)

    def folder(self, run_id: str) -> RunFolder:
        return RunFolder.of(self.results_dir, run_id)

    def workspace_folders(self, run_id: str) -> Folders:
        return Folders(workspace_parent(self.workspace_root), run_id)
