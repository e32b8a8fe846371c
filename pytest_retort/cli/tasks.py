"""`retort tasks`"""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

from pytest_retort.cli import tasks_export, tasks_from_commit, tasks_mine, tasks_verify
from pytest_retort.cli.options import add_format
from pytest_retort.cli.output import print_document
from pytest_retort.reports.document import Column, Document, Heading, Lines, Sentence, Table
from pytest_retort.task.bundled import bundled_tasks
from pytest_retort.task.load import load_task
from pytest_retort.task.markers import find_checks
from pytest_retort.task.scaffold import write_starter
from pytest_retort.values.task import Requirement, Task


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    for name, summary, add, act in (
        ("list", "list the bundled tasks", add_format, _list),
        ("show", "print a task's prompt, requirements and solutions", _add_show, _show),
        ("new", "write a small task to start from", _add_new, _new),
        (
            "from-commit",
            "make a task from a commit and its tests",
            tasks_from_commit.add_arguments,
            tasks_from_commit.run,
        ),
        (
            "mine",
            "make a suite of tasks from a repository's history",
            tasks_mine.add_arguments,
            tasks_mine.run,
        ),
        (
            "verify",
            "prove that right solutions pass and wrong ones fail",
            tasks_verify.add_arguments,
            tasks_verify.run,
        ),
        ("export", "write tasks for Harbor", tasks_export.add_arguments, tasks_export.run),
    ):
        action = actions.add_parser(name, help=summary, description=summary)
        add(action)
        action.set_defaults(act=act)


def run(arguments: argparse.Namespace) -> int:
    return int(arguments.act(arguments))


def _add_show(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK", help="a bundled name, a folder or a git source")
    add_format(parser)


def _add_new(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="NAME", type=Path, help="the folder to write")


def _list(arguments: argparse.Namespace) -> int:
    rows = [{"name": t.name, "description": t.description} for t in bundled_tasks().values()]
    columns = [Column("name", "Task"), Column("description", "Description")]
    print_document([Table("tasks", columns, rows)], arguments.format)
    return 0


def _show(arguments: argparse.Namespace) -> int:
    task = load_task(arguments.task)
    languages = ", ".join(task.languages) or (
        "none, as it has an image" if task.container else "any"
    )
    limit = f" Time limit: {task.timeout_minutes:g} minutes." if task.timeout_minutes else ""
    document: Document = [
        Heading(task.name),
        Sentence(f"{task.description} Languages: {languages}.{limit}".strip()),
        *([Sentence(f"Tags: {', '.join(task.tags)}")] if task.tags else []),
        Sentence(f"Folder: {task.folder}"),
        Heading("Prompt", 2),
        Lines("prompt", task.prompt.splitlines()),
        Heading("Requirements", 2),
        *_requirements(task),
    ]
    if task.solutions:
        document += [Heading("Solutions", 2), _solutions(task)]
    print_document(document, arguments.format)
    return 0


def _requirements(task: Task) -> Document:
    if task.container:
        return [Sentence("Its verifier decides, in the container that the agent worked in.")]
    checks = find_checks(task.checks_folder) if task.checks_folder else []
    listed = task.requirements or [Requirement(id=c.id, text="", checks=(c.id,)) for c in checks]
    rows = [{"id": r.id, "requirement": r.text, "decided_by": _decider(r)} for r in listed]
    columns = [
        Column("id", "Id"),
        Column("decided_by", "Decided by"),
        Column("requirement", "Requirement"),
    ]
    table: Document = [Table("requirements", columns, rows)] if rows else []
    if task.hidden_tests_folder and not task.requirements:
        table.append(Sentence("Each test in hidden-tests/ is a requirement."))
    return table or [Sentence("It has none of its own, so it needs a judge.")]


def _decider(requirement: Requirement) -> str:
    if requirement.checks:
        return "checks"
    return "hidden-tests" if requirement.hidden_tests else "judge"


def _solutions(task: Task) -> Table:
    keys = ("name", "languages", "fails", "description")
    rows = [{key: getattr(solution, key) for key in keys} for solution in task.solutions.values()]
    return Table("solutions", [Column(key, key.capitalize()) for key in keys], rows)


def _new(arguments: argparse.Namespace) -> int:
    folder = arguments.folder
    for name in write_starter(folder):
        print(folder / name)
    print(f"\nEdit these, then prove the task with: retort tasks verify {shlex.quote(str(folder))}")
    return 0
