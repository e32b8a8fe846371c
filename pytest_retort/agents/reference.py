"""The `reference` agent: it plays one of the task's known solutions."""

from __future__ import annotations

from dataclasses import replace

from pytest_retort.agents.driving.invocation import Invocation, run_invocation
from pytest_retort.agents.logs.command import CommandLog
from pytest_retort.agents.logs.redact import Redactor
from pytest_retort.agents.noop import NOTHING_USED, Noop
from pytest_retort.agents.protocol import Agent, Job
from pytest_retort.errors import SettingRefused
from pytest_retort.values.attempt import Attempt
from pytest_retort.values.cell import Cell
from pytest_retort.workspace.containers.layout import ContainerWorkspace
from pytest_retort.workspace.containers.scripts import ready_solution
from pytest_retort.workspace.provision import passed_variables
from pytest_retort.workspace.sources import lay_solution


class Reference(Noop):
    name = "reference"
    options = frozenset({"solution"})

    def resolve(self, cell: Cell) -> Cell:
        name, task = _solution_name(cell), cell.task
        solution, language = task.solutions.get(name), cell.language
        missing = "solution/solve.sh" if task.container else f"solutions/{name}/{language}/"
        if solution is None:
            known = ", ".join(task.solutions)
            raise SettingRefused(
                "solution" if "solution" in cell.profile.options else "agent",
                f"The task {task.name} has no solution {name!r}.",
                cure=f"It has: {known}." if known else f"Add {missing}.",
            )
        if not task.container and language not in solution.languages:
            raise SettingRefused(
                "language",
                f"The solution {name!r} of {task.name} does not exist in {cell.language}.",
                cure=f"It exists in: {', '.join(solution.languages)}. Exclude the other cells.",
            )
        return super().resolve(cell)

    def run(self, job: Job) -> Attempt:
        if not isinstance(job.workspace, ContainerWorkspace):
            return super().run(job)
        args, env = ready_solution(job.cell, job.workspace)
        redactor = Redactor(passed_variables(job.cell.task))
        attempt = run_invocation(
            job, Invocation(args=args, env=env), CommandLog(None, {}), redactor
        )
        return replace(attempt, usage=NOTHING_USED)

    def act(self, job: Job) -> str:
        name = _solution_name(job.cell)
        lay_solution(job.cell.task, name, job.cell.language or "", job.workspace.path)
        return f"Copied in the solution {name!r}."


def _solution_name(cell: Cell) -> str:
    return str(cell.profile.options.get("solution", "reference"))


def pytest_retort_agents() -> list[Agent]:
    return [Reference()]
