"""The tasks that come with the package."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pytest_retort.userfiles.document import read_document

_PACKAGE = Path(__file__).resolve().parents[1]


@dataclass(frozen=True, kw_only=True)
class BundledTask:
    name: str
    description: str
    folder: Path
    replaces: tuple[str, ...] = ()  # adrianco/retort's sources for the same task


def bundled_root() -> Path:
    """Inside the package when installed from a wheel, and beside it in a checkout."""
    inside = _PACKAGE / "tasks"
    return inside if (inside / "registry.yaml").is_file() else _PACKAGE.parent / "tasks"


@functools.cache
def bundled_tasks() -> Mapping[str, BundledTask]:
    """By name, in the order of tasks/registry.yaml."""
    root = bundled_root()
    tasks = {}
    for entry in read_document(root / "registry.yaml").plain()["tasks"]:
        tasks[entry["name"]] = BundledTask(
            name=entry["name"],
            description=entry["description"],
            folder=root / entry["name"],
            replaces=tuple(entry.get("replaces", ())),
        )
    return tasks
