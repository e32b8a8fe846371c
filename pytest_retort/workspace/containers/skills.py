"""A task's skills are listed in the prompt, so that every agent gets them in the same way."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path, PurePosixPath

import yaml

from pytest_retort.workspace.containers.layout import ContainerWorkspace

MAX_FILE_BYTES, MAX_BYTES = 1_000_000, 20_000_000
INTRODUCTION = "## Skills\n\nWhere one of these fits the task, read its file and follow it."
_FRONT_MATTER = re.compile(r"\A---\s*\n(.*?)\n---", re.DOTALL)


def skills_note(workspace: ContainerWorkspace, folder: str) -> str:
    inside = PurePosixPath(folder)
    with tempfile.TemporaryDirectory(prefix="retort-") as copy:
        workspace.container.copy_out(
            inside, Path(copy), max_file_bytes=MAX_FILE_BYTES, max_bytes=MAX_BYTES
        )
        files = [file for file in sorted(Path(copy).glob("*/SKILL.md")) if _is_plain(file)]
        lines = [
            f"- {file.parent.name} (`{inside / file.relative_to(copy)}`): {_description(file)}"
            for file in files
        ]
    return "\n\n".join([INTRODUCTION, "\n".join(lines)]) if lines else ""


def _is_plain(file: Path) -> bool:
    return not (file.is_symlink() or file.parent.is_symlink()) and file.is_file()


def _description(file: Path) -> str:
    matter = _FRONT_MATTER.match(file.read_text(encoding="utf-8-sig", errors="replace"))
    try:
        text = yaml.load(matter[1] if matter else "", yaml.BaseLoader)["description"]
    except (yaml.YAMLError, LookupError, TypeError):
        text = ""
    return " ".join(text.split()) if isinstance(text, str) else ""
