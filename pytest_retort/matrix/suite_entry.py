"""The tasks that one entry of `tasks` takes from its source, by `only`, `skip` and `sample`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pytest_retort.errors import BadInput, without_logins
from pytest_retort.matrix.schema import TaskEntryKeys
from pytest_retort.matrix.value import SuiteEntry
from pytest_retort.task.load import UNSTATED_FILE
from pytest_retort.task.suites import Member, matching, read_suite, sample, whole_tasks
from pytest_retort.task.unsupported import Unsupported
from pytest_retort.userfiles.names import unknown
from pytest_retort.userfiles.node import placed
from pytest_retort.values.task import Task

TO_MAKE_READY = f"Add what its {UNSTATED_FILE} lists, then run `retort tasks verify` on it."


def chosen_tasks(keys: TaskEntryKeys) -> tuple[list[Task], SuiteEntry | None]:
    place, source = keys.at("source").place, without_logins(keys.source)
    with placed(place):
        suite = read_suite(keys.source, keys.node.place.file.parent)
        members = _filtered(suite.members, keys)
        if not suite.folders:
            return [_passing(_with_warning(task), keys) for task in whole_tasks(members)], None
        members, left_out = _supported(members)
        ready = [member for member in members if not (member.task and member.task.unstated)]
        waiting = len(members) - len(ready)
        if not ready:
            raise BadInput(
                f"No task of {source} is ready: each of its {waiting:,} needs a fuller prompt.",
                cure=TO_MAKE_READY,
            )
        tasks = whole_tasks(sample(ready, keys.sample or len(ready)), suite.members, keys.skip)
    notes = [f"{source}: tasks taken: {len(tasks):,} of {len(suite.members):,}."]
    notes += [f"{source}: skipped, as they need {need}: {names}." for need, names in left_out]
    if waiting:
        wait = "1 task waits" if waiting == 1 else f"{waiting:,} tasks wait"
        notes.append(f"{source}: {wait} for a fuller prompt (needs-prompt). {TO_MAKE_READY}")
    return [_passing(task, keys) for task in tasks], SuiteEntry(
        place=place,
        folders=suite.folders,
        names=frozenset(task.name for task in tasks),
        skip=keys.skip,
        notes=tuple(notes),
    )


def _supported(members: Sequence[Member]) -> tuple[list[Member], list[tuple[str, str]]]:
    """Those that can run here; and each thing that the others need, with their names."""
    needs: dict[str, list[str]] = {}
    for member in members:
        if isinstance(member.error, Unsupported):
            needs.setdefault(member.error.feature, []).append(member.name)
    kept = [member for member in members if not isinstance(member.error, Unsupported)]
    return kept or list(members), [(need, ", ".join(names)) for need, names in needs.items()]


def _passing(task: Task, keys: TaskEntryKeys) -> Task:
    return replace(task, pass_env=(*task.pass_env, *keys.pass_env)) if keys.pass_env else task


def _filtered(members: Sequence[Member], keys: TaskEntryKeys) -> list[Member]:
    only = _matching(members, keys, "only") if keys.only else members
    skipped = {member.path for member in _matching(members, keys, "skip")}
    if kept := [member for member in only if member.path not in skipped]:
        return kept
    raise keys.at("skip").error("`skip` leaves no task of this entry.", "Skip fewer.")


def _matching(members: Sequence[Member], keys: TaskEntryKeys, key: str) -> list[Member]:
    """A misspelt pattern is refused: in `skip`, it would buy the runs that it was to prevent."""
    paths = set()
    for node in keys.at(key).items() if keys.given(key) else ():
        if not (found := {member.path for member in matching(members, node.text())}):
            names = [member.name for member in members]
            raise unknown(f"task in `{key}`:", node.text(), names, place=node.place)
        paths |= found
    return [member for member in members if member.path in paths]


def _with_warning(task: Task) -> Task:
    """A task that is named on its own runs, even if a suite would hold it back."""
    if not task.unstated:
        return task
    note = f"{task.name} may fail right work, as its prompt says too little. {TO_MAKE_READY}"
    return replace(task, notes=(*task.notes, note))
