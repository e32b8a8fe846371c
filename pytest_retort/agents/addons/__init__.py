"""Code that runs inside an agent CLI, through its own plugin system."""

from __future__ import annotations

from importlib import resources
from pathlib import Path


def install_addon(name: str, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((resources.files(__name__) / name).read_bytes())
    return path
