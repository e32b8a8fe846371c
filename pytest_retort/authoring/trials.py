"""A workspace that holds one of a task's known solutions, with no agent and no record."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from pytest_retort.launch.context import RunContext
from pytest_retort.launch.steps import provision
from pytest_retort.running.registry import Registry
from pytest_retort.store.folder import new_run_id
from pytest_retort.values.cell import (
    Cell,
    JudgeSettings,
    Limits,
    Profile,
    SandboxSettings,
    sandbox_of,
)
from pytest_retort.values.task import Task
from pytest_retort.workspace.containers.layout import ContainerWorkspace
from pytest_retort.workspace.containers.scripts import solve
from pytest_retort.workspace.layout import Workspace
from pytest_retort.workspace.sources import lay_solution


def trial_cell(
    task: Task, language: str, sandbox: str = "auto", judge: JudgeSettings | None = None
) -> Cell:
    return Cell(
        task=task,
        profile=Profile(name="reference", kind="reference"),
        language=None if task.container else language,
        limits=Limits(timeout_minutes=task.timeout_minutes or Limits.timeout_minutes),
        sandbox=sandbox_of(task, SandboxSettings(name=sandbox)),
        judge=judge,
    )


@contextmanager
def solved(cell: Cell, solution: str | None, registry: Registry) -> Iterator[Workspace]:
    """With no solution, the seed is left as it is."""
    with provision(cell, RunContext(registry=registry), new_run_id()) as workspace:
        if solution and isinstance(workspace, ContainerWorkspace):
            solve(cell, workspace)
        elif solution:
            lay_solution(cell.task, solution, cell.language or "", workspace.path)
        yield workspace
