"""Reads `tasks`: each task with its replicates and its limits."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_retort.errors import BadInput, Place
from pytest_retort.matrix.schema import RUN_LIMITS, MatrixFile, TaskEntryKeys
from pytest_retort.matrix.suite_entry import chosen_tasks
from pytest_retort.matrix.value import SuiteEntry
from pytest_retort.task.local_material import with_sources
from pytest_retort.task.requirements import requirements_in_prompt
from pytest_retort.userfiles.names import fold, quote
from pytest_retort.values.cell import Limits
from pytest_retort.values.task import Task


@dataclass(frozen=True, kw_only=True)
class TaskEntry:
    task: Task
    place: Place
    replicates: int
    limits: Limits
    limit_places: Mapping[str, Place]
    suite: SuiteEntry | None = None


def read_entries(
    file: MatrixFile, replicates: int | None, sources: Mapping[str, Path]
) -> list[TaskEntry]:
    """`replicates` and `sources` are the command line's, which beats the file."""
    if replicates is not None and replicates < 1:
        raise BadInput(f"--retort-replicates is {replicates}.", cure="It must be 1 or more.")
    entries: dict[str, TaskEntry] = {}
    for keys in file.tasks:
        tasks, suite = chosen_tasks(keys)
        for task in tasks:
            entry = _entry(task, suite, keys, file)
            if (first := entries.setdefault(fold(task.name), entry)) is not entry:
                raise _duplicate(first, entry)
    tasks = with_sources([entry.task for entry in entries.values()], sources, "--retort-source")
    return [
        replace(entry, task=task, replicates=replicates or entry.replicates)
        for entry, task in zip(entries.values(), tasks, strict=True)
    ]


def _duplicate(first: TaskEntry, second: TaskEntry) -> BadInput:
    folders = dict.fromkeys(str(entry.task.folder) for entry in (first, second))
    return BadInput(
        f"Duplicate task {quote(second.task.name)}: it is also on line {first.place.line} "
        f"({' and '.join(folders)}).",
        cure="Keep one of them, or give each its own `name` in task.yaml.",
        place=second.place,
    )


def with_checklist(entry: TaskEntry) -> TaskEntry:
    """Give the judge something to decide in a task that has only a prompt."""
    task = entry.task
    if task.container or task.requirements or task.checks_folder or task.hidden_tests_folder:
        return entry
    note = f"{task.name} has no REQUIREMENTS.json: the judge goes by the lists in its prompt."
    requirements = requirements_in_prompt(task.prompt)
    return replace(entry, task=replace(task, requirements=requirements, notes=(*task.notes, note)))


def _entry(
    task: Task, suite: SuiteEntry | None, keys: TaskEntryKeys, file: MatrixFile
) -> TaskEntry:
    timeout = task.timeout_minutes or Limits.timeout_minutes
    limits = Limits(timeout_minutes=timeout, max_turns=task.max_turns)
    places: dict[str, Place] = {}
    for section in (file.limits, keys) if file.limits else (keys,):
        limits = replace(limits, **section.given(*RUN_LIMITS))
        places |= {key: section.at(key).place for key in section.given(*RUN_LIMITS)}
    return TaskEntry(
        task=task,
        place=keys.node.place,
        replicates=keys.replicates or file.replicates,
        limits=limits,
        limit_places=places,
        suite=suite,
    )
