"""Runs one agent in a real workspace and box, with no matrix, toolchain or scoring."""

from __future__ import annotations

import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pytest_retort.agents.gateway.connection import connected
from pytest_retort.agents.logs.raw import LOG_NAME
from pytest_retort.agents.protocol import Agent, Job
from pytest_retort.errors import BenchError
from pytest_retort.languages.protocol import Language, Site, SuiteRequest
from pytest_retort.sandboxes.local import Local
from pytest_retort.sandboxes.protocol import Box, Sandbox
from pytest_retort.values.attempt import Attempt, Stop, Usage
from pytest_retort.values.cell import Cell
from pytest_retort.values.score import SuiteResult
from pytest_retort.workspace.layout import Workspace
from pytest_retort.workspace.provision import provisioned


class _Shell(Language):
    name = "shell"
    title = "Shell"
    version_command = ("sh", "-c", "echo sh")

    def run_tests(self, site: Site, request: SuiteRequest) -> SuiteResult:
        raise BenchError("a trial is not scored")


@dataclass
class Trial:
    """Change `workspace` or its files as you need, then `run`."""

    agent: Agent
    cell: Cell
    workspace: Workspace
    folder: Path

    def run(self, progress: Callable[[Usage], Stop | None] = lambda usage: None) -> Attempt:
        mounts = self.agent.inspect(self.cell).mounts
        with connected(self.agent, self.cell, self.workspace, self.folder, mounts) as connection:
            return connection.run(progress)

    def run_in(self, box: Box, progress: Callable[[Usage], Stop | None]) -> Attempt:
        job = Job(
            cell=self.cell, workspace=self.workspace, box=box, folder=self.folder, progress=progress
        )
        return self.agent.run(job)

    @property
    def log(self) -> Path:
        return self.folder / LOG_NAME


@contextmanager
def trial(
    agent: Agent, cell: Cell, *, sandbox: Sandbox | None = None, language: Language | None = None
) -> Iterator[Trial]:
    cell = agent.resolve(cell)
    with (
        tempfile.TemporaryDirectory() as folder,
        provisioned(
            cell,
            run_id=f"trial-{uuid.uuid4().hex[:12]}",
            language=language or _Shell(),
            sandbox=sandbox or Local(),
        ) as workspace,
    ):
        yield Trial(agent, cell, workspace, Path(folder))
