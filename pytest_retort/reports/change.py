"""What a run changed, read from its folder: its patch, or else the files that it left."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_retort.errors import BenchError
from pytest_retort.reports.figures import listing
from pytest_retort.store.folder import RunFolder
from pytest_retort.values.run import Run
from pytest_retort.workspace.containers.archive import RECORD, ContainerRecord
from pytest_retort.workspace.copying import tree_files
from pytest_retort.workspace.patches import REFERENCE_PATCH, WORK_PATCH
from pytest_retort.workspace.prompt import PROMPT_FILE

FILE_START = re.compile(r"^diff --git ", re.MULTILINE)
MOST_PATHS = 3


@dataclass(frozen=True)
class FileChange:
    path: str
    kind: str  # "changed", "new" or "removed"; empty for a file whose past is unknown
    hunks: str  # as in a unified diff; empty if the file is empty or not text

    def lines(self) -> list[str]:
        return self.hunks.removesuffix("\n").split("\n") if self.hunks else []


def folder_with_work(run: Run) -> RunFolder | None:
    """None if its work was never archived, or has been removed since."""
    folder = RunFolder(run.folder) if run.folder and run.archived else None
    is_kept = folder and ((folder.path / WORK_PATCH).is_file() or folder.work.is_dir())
    return folder if is_kept else None


def outside_note(folder: RunFolder) -> str:
    """Of a container task, whose agent may change any part of the system."""
    try:
        record = ContainerRecord.read(folder.path)
    except BenchError:  # it had no container
        return ""
    if not (record.not_archived and folder.holds(folder.path / RECORD)):
        return ""
    paths = listing(record.not_archived[:MOST_PATHS])
    return f"In its container it also changed paths that were not kept, such as {paths}."


def work_change(folder: RunFolder) -> Iterator[FileChange]:
    patch = _text(folder, folder.path / WORK_PATCH)
    return _files(folder) if patch is None else parse_patch(patch)


def team_change(folder: RunFolder) -> Iterator[FileChange]:
    return parse_patch(_text(folder, folder.path / REFERENCE_PATCH) or "")


def patch_text(folder: RunFolder) -> str:
    """With no patch, each file is given as a new one."""
    if (patch := _text(folder, folder.path / WORK_PATCH)) is not None:
        return patch
    files = (file for file in _files(folder) if file.hunks)
    return "".join(f"--- /dev/null\n+++ b/{file.path}\t\n{file.hunks}" for file in files)


def parse_patch(patch: str) -> Iterator[FileChange]:
    """Of git's, made without renames, so that both names of a file are the same."""
    for part in FILE_START.split(patch)[1:]:
        names, _, rest = part.partition("\n")
        head, start, hunks = rest.partition("\n@@ ")
        name = names[len(names) // 2 + 1 :]
        if name.startswith('"'):
            name = codecs.escape_decode(name[1:-1].encode())[0].decode(errors="replace")
        kind = (
            "new" if head.startswith("new") else "removed" if head.startswith("del") else "changed"
        )
        yield FileChange(name[2:], kind, start[1:] + hunks)


def _files(folder: RunFolder) -> Iterator[FileChange]:
    if not (folder.work.is_dir() and folder.holds(folder.work)):
        return
    for path in sorted(tree_files(folder.work)):
        if str(path) != PROMPT_FILE and (text := _text(folder, folder.work / path)) is not None:
            yield FileChange(str(path), "", "" if "\0" in text else _as_new(text))


def _as_new(text: str) -> str:
    if not text:
        return ""
    lines = text.removesuffix("\n").split("\n")
    end = "" if text.endswith("\n") else "\\ No newline at end of file\n"
    return f"@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}\n" for line in lines) + end


def _text(folder: RunFolder, path: Path) -> str | None:
    try:
        is_own = path.is_file() and folder.holds(path)
        return path.read_bytes().decode(errors="replace") if is_own else None
    except OSError:
        return None
