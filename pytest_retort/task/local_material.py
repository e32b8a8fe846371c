"""A folder of the user's in place of the repository that a task would clone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pytest_retort.errors import BadInput
from pytest_retort.task.bundled import bundled_tasks
from pytest_retort.userfiles.names import unknown
from pytest_retort.values.task import Task


def with_sources(tasks: Sequence[Task], sources: Mapping[str, Path], option: str) -> list[Task]:
    """A source also reaches the tasks that extend the one it names. `option` is for messages."""
    by_name = {name: task for task in tasks for name in _names(task)[1:]}
    by_name |= {task.name: task for task in tasks}
    for name, folder in sources.items():
        if name not in by_name and name not in bundled_tasks():
            raise unknown(f"task in {option}", name, by_name)
        if not folder.expanduser().is_dir():
            raise BadInput(f"{option}: there is no folder {folder}.", cure="Check the path.")
        if name in by_name and by_name[name].repository is None:
            raise BadInput(
                f"{option}: {name} takes nothing from an outside repository.",
                cure="Leave the option out.",
            )
    return [_with_source(task, sources) for task in tasks]


def _with_source(task: Task, sources: Mapping[str, Path]) -> Task:
    for name in _names(task):
        if name in sources and task.repository:
            return replace(task, repository_folder=sources[name].expanduser().resolve())
    return task


def _names(task: Task) -> list[str]:
    return [task.name, *(folder.name for folder in task.base_folders)]
