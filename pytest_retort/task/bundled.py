"""The tasks that come with the package."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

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
    tasks = {}
    for entry in _read("registry.yaml")["tasks"]:
        tasks[entry["name"]] = BundledTask(
            name=entry["name"],
            description=entry["description"],
            folder=bundled_root() / entry["name"],
            replaces=tuple(entry.get("replaces", ())),
        )
    return tasks


@functools.cache
def launch_contracts() -> dict[str, str]:
    """The variables that any task's prompt can use."""
    return {name: text.strip() for name, text in _read("launch-contract.yaml").items()}


def _read(name: str) -> Any:
    return yaml.safe_load((bundled_root() / name).read_bytes())
