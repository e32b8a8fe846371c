"""The user's own Markdown, a file for each task or run that it is about."""

from __future__ import annotations

from pathlib import Path

from pytest_retort.errors import BadInput, Place
from pytest_retort.reports.document import Note
from pytest_retort.reports.selection import Selection
from pytest_retort.task.bundled import bundled_tasks
from pytest_retort.userfiles.names import nearest
from pytest_retort.userfiles.text import read_text

INTRODUCTION = "index"


def read_notes(folder: Path, selection: Selection) -> dict[str, Note]:
    """By task name, run id or INTRODUCTION. A note on what the filters left out is no mistake."""
    if not folder.is_dir():
        raise BadInput("There is no such folder of notes.", place=Place(folder))
    runs = [*selection.runs, *(run for runs in selection.left_out.values() for run in runs)]
    ids = {run.id for run in runs}
    names = {INTRODUCTION, *bundled_tasks(), *(run.task for run in runs)}
    notes = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() == ".md" and not path.name.startswith("."):
            subject = path.stem if path.stem in names | ids else _run_named(path, ids, names)
            if subject in notes:
                raise BadInput(f"{subject} has two notes.", cure="Join them.", place=Place(path))
            notes[subject] = Note(read_text(path), folder)
    return notes


def _run_named(path: Path, ids: set[str], names: set[str]) -> str:
    matches = [id for id in ids if id.startswith(path.stem) or id.endswith(path.stem)]
    if len(matches) == 1:
        return matches[0]
    guess = f"Did you mean {near}.md? " if (near := nearest(path.stem, names)) else ""
    raise BadInput(
        f"This note's name matches {'several runs' if matches else 'no task or run'}.",
        cure=f"{guess}Name it after a task or a run's id, or {INTRODUCTION}.md.",
        place=Place(path),
    )
