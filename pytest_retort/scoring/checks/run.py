"""Run a task's hidden checks against the work in a box."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path

from pytest_retort.errors import BenchError, MissingProgram, Place
from pytest_retort.sandboxes.protocol import Box
from pytest_retort.scoring.build import Build
from pytest_retort.scoring.checks.host import Host
from pytest_retort.scoring.checks.launch import Child, started_child
from pytest_retort.scoring.checks.values import (
    Breakage,
    ChecksResult,
    Limits,
    OwnTests,
    Subject,
)
from pytest_retort.task.checkout import cache_root
from pytest_retort.values.task import Task
from pytest_retort.workspace.layout import Workspace

USUAL_LIMITS = Limits()


def loading_checks(
    task: Task, workspace: Workspace, log: Path
) -> AbstractContextManager[Child | None]:
    """Apart from `run_checks`, so that they can load while the work's own tests run."""
    if task.checks_folder is None:
        return nullcontext()
    # A check that hands `tmp_path` to the solution must work in every sandbox.
    options = [f"--basetemp={workspace.scratch() / 'checks'}"]
    return started_child(task.checks_folder.resolve(), options, log)


def run_checks(
    child: Child | None,
    task: Task,
    workspace: Workspace,
    box: Box,
    *,
    project: Path,
    tests: Callable[[], OwnTests],
    limits: Limits = USUAL_LIMITS,
    build: Build | None = None,
) -> ChecksResult:
    """The solution's faults are in the result; the bench's and the task's raise BenchError."""
    if child is None:
        return ChecksResult()
    build = build or Build(workspace, project, limits.build)
    subject = Subject(
        path=build.folder,
        root=workspace.path,
        cache=cache_root() / "checks",
        language=workspace.language.name,
        seed=workspace.baseline,
        env=dict(workspace.spec.env),
        limits=limits,
    )
    with closing(Host(task, workspace, box, subject, tests, build)) as host:
        report = child.serve(host.answer, limits.build + 3 * limits.check)
    if isinstance(report, ChecksResult):
        return report
    raise _error(report)


def _error(breakage: Breakage) -> BenchError:
    if breakage.missing_program:
        return MissingProgram(breakage.problem)
    place = f"{Place(breakage.file, breakage.line)}: " if breakage.file else ""
    return BenchError(f"the checks could not run: {place}{breakage.problem}")
