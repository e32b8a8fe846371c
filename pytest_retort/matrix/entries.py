"""Reads `tasks`: each task with its replicates and its limits."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pytest_retort.errors import BadInput, Place
from pytest_retort.matrix import keys
from pytest_retort.task.load import load_task
from pytest_retort.task.local_material import with_sources
from pytest_retort.task.requirements import requirements_in_prompt
from pytest_retort.userfiles.names import fold, quote
from pytest_retort.userfiles.node import Node, given
from pytest_retort.values.cell import Limits
from pytest_retort.values.task import Task


@dataclass(frozen=True, kw_only=True)
class Entry:
    task: Task
    place: Place
    replicates: int
    limits: Limits
    limit_places: Mapping[str, Place]


def read_entries(
    fields: Mapping[str, Node], replicates: int | None, sources: Mapping[str, Path]
) -> list[Entry]:
    """`fields` are the whole file's. The others are the command line's, which beats all."""
    if replicates is not None and replicates < 1:
        raise BadInput(f"--retort-replicates is {replicates}.", cure="It must be 1 or more.")
    limits = fields["limits"].fields(keys.LIMITS) if "limits" in fields else {}
    usual = fields["replicates"].integer() if "replicates" in fields else 1
    _limit_values(limits)  # checked even where every task has its own
    entries: dict[str, Entry] = {}
    for item in fields["tasks"].items():
        entry = _entry(replace(item, name="This task"), limits, usual)
        first = entries.setdefault(fold(entry.task.name), entry)
        if first is not entry:
            raise item.error(
                f"Duplicate task {quote(entry.task.name)}: it is also on line {first.place.line}.",
                "Keep one of them, or give each its own `name` in task.yaml.",
            )
    if not entries:
        raise fields["tasks"].error("There are no tasks.", "List one, such as rest-api-crud.")
    tasks = with_sources([entry.task for entry in entries.values()], sources, "--retort-source")
    return [
        replace(entry, task=task, replicates=replicates or entry.replicates)
        for entry, task in zip(entries.values(), tasks, strict=True)
    ]


def with_checklist(entry: Entry) -> Entry:
    """Give the judge something to decide in a task that has only a prompt."""
    task = entry.task
    if task.requirements or task.checks_folder or task.hidden_tests_folder:
        return entry
    note = f"{task.name} has no REQUIREMENTS.json: the judge goes by the lists in its prompt."
    requirements = requirements_in_prompt(task.prompt)
    return replace(entry, task=replace(task, requirements=requirements, notes=(*task.notes, note)))


def _entry(item: Node, shared_limits: Mapping[str, Node], replicates: int) -> Entry:
    own = item.fields(keys.TASK_ENTRY, required=["source"]) if item.is_mapping else {"source": item}
    with own["source"].blamed():
        task = load_task(own["source"].text(), relative_to=item.place.file.parent)
    limits = Limits(max_turns=task.max_turns)
    if task.timeout_minutes is not None:
        limits = replace(limits, timeout_minutes=task.timeout_minutes)
    typed = {**shared_limits, **own}
    return Entry(
        task=task,
        place=item.place,
        replicates=own["replicates"].integer() if "replicates" in given(own) else replicates,
        limits=replace(limits, **_limit_values(typed)),
        limit_places={key: typed[key].place for key in keys.RUN_LIMITS if key in typed},
    )


def _limit_values(fields: Mapping[str, Node]) -> dict[str, Any]:
    return {key: _limit(fields[key]) for key in keys.RUN_LIMITS if key in fields}


def _limit(node: Node) -> float | None:
    if node.is_none:
        return None
    if node.number(zero=True) == 0:
        raise node.error(f"{node.name} is 0.", "Give a number above 0, or `none` for no limit.")
    return node.integer() if node.name == "max_turns" else node.number()
