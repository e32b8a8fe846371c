"""The `reference` agent: it plays one of the task's known solutions."""

from __future__ import annotations

from pytest_retort.agents.noop import Noop
from pytest_retort.agents.protocol import Agent, Job
from pytest_retort.errors import SettingRefused
from pytest_retort.values.cell import Cell
from pytest_retort.workspace.sources import lay_solution


class Reference(Noop):
    name = "reference"
    options = frozenset({"solution"})

    def resolve(self, cell: Cell) -> Cell:
        name, task = _solution_name(cell), cell.task
        solution = task.solutions.get(name)
        if solution is None:
            known = ", ".join(task.solutions)
            raise SettingRefused(
                "solution" if "solution" in cell.profile.options else "agent",
                f"The task {task.name} has no solution {name!r}.",
                cure=f"It has: {known}." if known else f"Add solutions/{name}/{cell.language}/.",
            )
        if cell.language not in solution.languages:
            raise SettingRefused(
                "language",
                f"The solution {name!r} of {task.name} does not exist in {cell.language}.",
                cure=f"It exists in: {', '.join(solution.languages)}. Exclude the other cells.",
            )
        return super().resolve(cell)

    def act(self, job: Job) -> str:
        name = _solution_name(job.cell)
        lay_solution(job.cell.task, name, job.cell.language or "", job.workspace.path)
        return f"Copied in the solution {name!r}."


def _solution_name(cell: Cell) -> str:
    return str(cell.profile.options.get("solution", "reference"))


def pytest_retort_agents() -> list[Agent]:
    return [Reference()]
