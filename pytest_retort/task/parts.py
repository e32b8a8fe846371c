"""Adds what lies beside task.yaml: the seed, checks, hidden tests, requirements and solutions."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pytest_retort.errors import BadInput, Place
from pytest_retort.task.markers import find_checks
from pytest_retort.task.requirements import REQUIREMENTS_FILE, read_requirements, with_checks
from pytest_retort.task.solutions import read_solutions
from pytest_retort.values.task import Task

_FOLDERS = ("seed", "checks", "hidden-tests", "solutions")


def with_parts(task: Task) -> Task:
    seed, checks_folder, hidden_tests, solutions = (_part(task, name) for name in _FOLDERS)
    task = replace(
        task,
        seed_folder=seed,
        checks_folder=checks_folder,
        hidden_tests_folder=hidden_tests,
        solutions_folder=solutions,
    )
    checks = find_checks(checks_folder) if checks_folder else []
    ids = None if hidden_tests else [check.id for check in checks]
    if file := _part(task, REQUIREMENTS_FILE):
        requirements, places = read_requirements(file)
        task = replace(
            task, requirements=with_checks(requirements, checks), requirement_places=places
        )
        ids = list(places)
    if solutions:
        known = read_solutions(solutions, requirements=ids, languages=task.languages)
        task = replace(task, solutions=known)
    return task


def refuse_links_out(folder: Path) -> None:
    """A link could hand the agent a check, or a file of the user's."""
    for entry in folder.iterdir():
        if entry.is_symlink() and not entry.name.startswith("."):
            _check_link(entry, folder)
        if entry.name.lower() in _FOLDERS and entry.is_dir():
            inside = entry.resolve() if entry.name.lower() == "seed" else folder
            for link in _links(entry):
                _check_link(link, inside)


def _part(task: Task, name: str) -> Path | None:
    """The task's own, or else that of the nearest task that it extends; in any letter case."""
    for folder in (task.folder, *task.base_folders):
        for entry in sorted(folder.iterdir()):
            if entry.name.lower() == name.lower() and entry.is_dir() == (name in _FOLDERS):
                return entry
    return None


def _links(folder: Path) -> Iterator[Path]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                yield Path(entry.path)
            elif entry.is_dir():
                yield from _links(Path(entry.path))


def _check_link(link: Path, inside: Path) -> None:
    target = Path(os.path.realpath(link))  # unlike Path.resolve, it survives a loop
    if not target.is_relative_to(inside):
        raise BadInput(
            f"This link leaves the folder {inside}: it leads to {target}.",
            cure="Replace it with a copy, or remove it.",
            place=Place(link),
        )
