"""Reads the keys of task.yaml into a Task."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from pytest_retort.task import keys
from pytest_retort.task.commands import read_services, shell_line
from pytest_retort.task.sources import is_remote
from pytest_retort.userfiles.node import Node, given
from pytest_retort.values.task import GitSource, Task


def with_settings(task: Task, fields: Mapping[str, Node]) -> Task:
    settings = {key: read(fields[key]) for key, read in _READERS.items() if key in fields}
    repository = _repository(fields)
    notes = []
    if "validation" in fields:
        notes.append(f"{task.name}: `validation` in its task.yaml has no effect.")
    if repository and not re.fullmatch("[0-9a-fA-F]{7,40}", repository.commit):
        notes.append(
            f"{task.name} starts from {repository.commit}, which can move: "
            "name a commit to keep runs comparable."
        )
    return replace(task, **settings, repository=repository, notes=tuple(notes))


def _repository(fields: Mapping[str, Node]) -> GitSource | None:
    if "seed" in fields and "base_repo" in fields:
        raise fields["base_repo"].error("This task has both `seed` and `base_repo`.", "Keep one.")
    if "seed" in fields:
        seed = fields["seed"].fields(keys.SEED, required=["repo", "commit"])
        paths = seed["paths"].items() if "paths" in seed else []
        return GitSource(
            repo=_address(seed["repo"]),
            commit=seed["commit"].label(),
            paths=tuple(path.inner_path() for path in paths),
        )
    if "base_repo" not in fields:
        return None
    base = fields["base_repo"]
    parts = base.fields(keys.BASE_REPO, required=["url"]) if base.is_mapping else {"url": base}
    ref = given(parts).get("ref") or fields.get("base_ref")
    return GitSource(repo=_address(parts["url"]), commit=ref.label() if ref else "HEAD")


def _address(node: Node) -> str:
    return node.text() if is_remote(node.text()) else str(node.path(node.place.file.parent))


_READERS: dict[str, Callable[[Node], Any]] = {
    "description": lambda node: node.raw().strip(),
    "languages": lambda node: tuple(dict.fromkeys(item.label().lower() for item in node.items())),
    "timeout_minutes": Node.number,
    "max_turns": Node.integer,
    "own_tests": lambda node: node.choice(("required", "optional")),
    "setup": shell_line,
    "test": shell_line,
    "test_timeout_minutes": Node.number,
    "leave_out": lambda node: tuple(item.text() for item in node.items()),
    "workdir": Node.inner_path,
    "env": Node.variables,
    "pass_env": lambda node: tuple(item.variable() for item in node.items()),
    "services": read_services,
    "image": Node.text,
}
