"""The files that a task starts from."""

from __future__ import annotations

from pathlib import Path, PurePosixPath

from pytest_retort.errors import BenchError
from pytest_retort.task.bundled import bundled_root
from pytest_retort.task.checkout import checkout
from pytest_retort.values.task import Task
from pytest_retort.workspace.copying import copy_entry, lay_over, tree_files


def material(task: Task) -> Path | None:
    """The task's outside material: the user's folder, or a cached clone."""
    if task.repository is None:
        return task.repository_folder
    source = task.repository
    folder = task.repository_folder or checkout(source.repo, source.commit, source.paths)
    for path in source.paths or (".",):
        found = folder / path
        if not found.is_file() and not any(tree_files(found)):
            raise BenchError(f"{task.name} needs {path!r}, which is missing or empty in {folder}")
    return folder


def material_files(task: Task, folder: Path) -> list[PurePosixPath]:
    """Those files of the material that the task asks for."""
    wanted = task.repository.paths if task.repository else ()
    return [
        file
        for file in tree_files(folder)
        if not wanted or any(file.is_relative_to(path) for path in wanted)
    ]


def lay_seed(task: Task, target: Path) -> None:
    if folder := material(task):
        for file in material_files(task, folder):
            copy_entry(folder, target, file)
    if task.seed_folder:
        lay_over(task.seed_folder, target)


def holds_answers(task: Task) -> list[Path]:
    """The folders from which an agent could learn the checks or a solution."""
    folders = [
        bundled_root(),
        task.folder,
        *task.base_folders,
        task.checks_folder,
        task.hidden_tests_folder,
        task.solutions_folder,
        task.repository_folder,
        *(parent / ".git" for parent in task.folder.parents),
    ]
    if task.repository and Path(task.repository.repo).is_absolute():
        folders.append(Path(task.repository.repo))  # its later history
    return [folder for folder in folders if folder and folder.is_dir()]
