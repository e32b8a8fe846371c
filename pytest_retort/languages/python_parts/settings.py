"""The files in which pytest looks for its settings."""

from __future__ import annotations

import os
import re
import tomllib
from pathlib import Path

from pytest_retort.languages.common.sources import text_of

OWN_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
SETTINGS_FILES = (*OWN_FILES, "pyproject.toml", "setup.cfg", "tox.ini")
INI_SECTION = re.compile(
    r"^\[(?:tool:)?pytest\].*?(?=^\[[^\n]*\]\s*$|\Z)", re.MULTILINE | re.DOTALL
)


def pytest_settings(file: Path) -> object:
    """What a file says to pytest, to be compared. None if it says nothing."""
    if not file.is_file():
        return None
    text = text_of(file)
    if file.name in OWN_FILES:
        return text
    if file.suffix != ".toml":
        return [section.strip() for section in INI_SECTION.findall(text)] or None
    try:
        return tomllib.loads(text).get("tool", {}).get("pytest")
    except (tomllib.TOMLDecodeError, AttributeError):
        return text


def confining_options(project: Path, root: Path) -> list[str]:
    """Keep pytest from taking settings or a conftest.py from `root` or above, outside the work."""
    folders = [project, *project.parents]
    inside = [folder for folder in folders if root in folder.parents]
    if any(map(_has_settings, inside)):
        return []
    options = [f"--rootdir={project}", f"--confcutdir={inside[-1] if inside else project}"]
    return [*options, "-c", os.devnull] if any(map(_has_settings, folders)) else options


def _has_settings(folder: Path) -> bool:
    return any(pytest_settings(folder / name) is not None for name in SETTINGS_FILES)
