"""The shell command that writes a known solution of the task that a prompt asks for."""

from __future__ import annotations

import base64
import io
import re
import shlex
import tarfile
import tempfile
from pathlib import Path

from pytest_retort.errors import BenchError
from pytest_retort.running.registry import load_registry
from pytest_retort.task.bundled import bundled_tasks
from pytest_retort.task.load import load_task
from pytest_retort.testing.script import PlaySolution
from pytest_retort.trees import files_below
from pytest_retort.values.task import Task
from pytest_retort.workspace.sources import lay_seed, lay_solution

_HEADING = re.compile(r"# Task: (.+)\s+Language: (.+)")


def solution_command(step: PlaySolution, prompt: str) -> str:
    """Raises BenchError if the prompt's task has no such solution in its language."""
    heading = _HEADING.search(prompt)
    if heading is None:
        raise BenchError("the prompt does not start with a task and a language")
    task, language = _task_named(heading[1].strip(), step), _language_titled(heading[2].strip())
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if _changes_the_seed(task, step.name):
            lay_seed(task, folder)
        before = _contents(folder)
        lay_solution(task, step.name, language, folder)
        after = _contents(folder)
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w:gz", format=tarfile.GNU_FORMAT) as tar:
            for name, content in after.items():
                if content != before.get(name):
                    tar.add(folder / name, name)
    packed = base64.b64encode(archive.getvalue()).decode()
    removals = "".join(f" && rm -- {shlex.quote(name)}" for name in before if name not in after)
    return f"echo {packed} | base64 -d | tar -xzmof -{removals}"


def _task_named(name: str, step: PlaySolution) -> Task:
    for task in step.tasks:
        if task.name == name:
            return task
    if name not in bundled_tasks():
        raise BenchError(f"{name} is not known to it; name its folder with --task")
    return load_task(name)


def _language_titled(title: str) -> str:
    languages = load_registry().languages.values()
    return next((each.name for each in languages if each.title == title), title.lower())


def _changes_the_seed(task: Task, name: str | None) -> bool:
    solution = task.solutions.get(name or "")
    if solution is None:
        return False
    return bool(solution.edits or solution.remove) or _changes_the_seed(task, solution.base)


def _contents(folder: Path) -> dict[str, bytes]:
    files = sorted(filter(Path.is_file, files_below(folder)))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
