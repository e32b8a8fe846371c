"""Laying one of a task's known solutions over a workspace."""

from __future__ import annotations

from pathlib import Path, PurePosixPath

from pytest_retort.errors import BenchError
from pytest_retort.values.task import Edit, Task
from pytest_retort.workspace.copying import clear_place, lay_over


def lay_solution(task: Task, name: str, language: str, path: Path) -> None:
    solution = task.solutions.get(name)
    if solution is None or language not in solution.languages:
        raise BenchError(f"{task.name} has no solution {name!r} in {language}")
    if solution.base:
        lay_solution(task, solution.base, language, path)
    if task.solutions_folder:
        lay_over(task.solutions_folder / name / language, path)
    for edit in solution.edits:
        _apply(edit, path, f"the solution {name!r} of {task.name}")
    for removed in solution.remove:
        clear_place(path, PurePosixPath(removed))


def _apply(edit: Edit, path: Path, owner: str) -> None:
    file = path / edit.file
    text = file.read_text(encoding="utf-8") if file.is_file() else ""
    if (count := text.count(edit.old)) != 1:
        raise BenchError(f"{owner} edits {edit.old!r}, which stands {count} times in {edit.file}")
    file.write_text(text.replace(edit.old, edit.new), encoding="utf-8")
