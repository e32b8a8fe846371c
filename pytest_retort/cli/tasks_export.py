"""`retort tasks export`"""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

from pytest_retort.authoring.harbor_export.write import export_task
from pytest_retort.cli import scoring_options
from pytest_retort.errors import BadInput, BenchError
from pytest_retort.reports.figures import listing, plural
from pytest_retort.running.registry import load_registry
from pytest_retort.task.local_material import with_sources
from pytest_retort.task.suites import read_suite, whole_tasks
from pytest_retort.userfiles.names import unknown
from pytest_retort.values.names import escape
from pytest_retort.values.task import Task


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK", help="a name, a folder, or a suite of many tasks")
    parser.add_argument("--format", choices=["harbor"], default="harbor", help="(default: harbor)")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FOLDER",
        help="the task's new folder; for a suite, the folder that gets one for each",
    )
    parser.add_argument("--language", help="(default: the task's only one, or python)")
    parser.add_argument(
        "--base-image", metavar="IMAGE", help="with the toolchain (default: by the language)"
    )
    scoring_options.add_source(parser)


def run(arguments: argparse.Namespace) -> int:
    registry, suite = load_registry(), read_suite(arguments.task, Path.cwd())
    tasks = with_sources(whole_tasks(suite.members), dict(arguments.source), "--source")
    written = []
    for task in tasks:
        folder = arguments.output / escape(task.name) if suite.folders else arguments.output
        try:
            if suite.folders and task.unstated:
                raise BadInput("It needs a fuller prompt.")
            language = _language(task, arguments.language)
            if language not in registry.languages:
                raise unknown("language", language, registry.languages)
            export_task(task, registry.languages[language], folder, arguments.base_image)
        except OSError as error:
            raise BenchError(f"Cannot write {folder}: {error}") from error
        except BadInput as error:
            if not suite.folders:
                raise
            print(f"Left out {task.name}: {error}")
        else:
            written.append(task)
    if not written:
        raise BadInput("No task was written.")
    print(f"Wrote {plural(len(written), 'task')} to {arguments.output}.")
    if sealed := [task.name for task in written if task.network and not task.network.is_open]:
        print(f"In Harbor the network is open, so answers can be looked up: {listing(sealed)}.")
    print(f"Prove it with: harbor run -p {shlex.quote(str(arguments.output))} -a oracle")
    return 0


def _language(task: Task, chosen: str | None) -> str:
    language = chosen or (task.languages[0] if len(task.languages) == 1 else "python")
    if task.languages and language not in task.languages:
        problem = f"{task.name} can only be done in {listing(task.languages)}."
        raise BadInput(problem, cure="Choose one with --language.")
    return language
