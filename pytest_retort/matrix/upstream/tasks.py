"""What a workspace.yaml's folder and rules change in its task."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from pytest_retort.errors import BadInput, Place
from pytest_retort.matrix.entries import Entry
from pytest_retort.task.requirements import REQUIREMENTS_FILE, read_requirements
from pytest_retort.values.task import Task


def requirements_beside(folder: Path) -> Path | None:
    file = folder / REQUIREMENTS_FILE
    return file if file.is_file() else None


def adjusted(entry: Entry, requirements: Path | None) -> Entry:
    if entry.task.max_turns is not None:  # there, the task's turn limit beats the workspace's
        entry = replace(entry, limits=replace(entry.limits, max_turns=entry.task.max_turns))
    if requirements is None or requirements.parent == entry.task.folder:
        return entry
    return replace(entry, task=_with_requirements(entry.task, requirements))


def _with_requirements(task: Task, file: Path) -> Task:
    """The file's list replaces what the judge decides. What has a check keeps it, and its text."""
    if not task.requirements and (task.checks_folder or task.hidden_tests_folder):
        raise BadInput(
            f"The checks of {task.name} are tied to none of these requirements.",
            cure="Move this file into the task's folder, and mark each check.",
            place=Place(file, 1),
        )
    listed, places = read_requirements(file)
    checked = {item.id: item for item in task.requirements if item.checks or item.hidden_tests}
    # With all the task's ids it is the task's own checklist. Else its R1 is some other R1.
    is_same_list = checked.keys() <= places.keys()
    requirements, all_places = dict(checked), dict(task.requirement_places)
    for item in listed:
        name = item.id if is_same_list or item.id not in checked else f"workspace-{item.id}"
        if name not in requirements:
            requirements[name] = replace(item, id=name)
            all_places[name] = places[item.id]
    note = (
        f"{task.name}: the judge decides {len(requirements) - len(checked)} of the requirements "
        f"beside workspace.yaml; the task's own checks decide {len(checked)}."
    )
    return replace(
        task,
        requirements=tuple(requirements.values()),
        requirement_places=all_places,
        notes=(*task.notes, note),
    )
