"""`retort tasks from-commit`"""

from __future__ import annotations

import argparse
import shlex
from functools import partial
from pathlib import Path
from typing import Any

from pytest_retort.authoring.from_commit import Recipe, make_task
from pytest_retort.cli import scoring_options
from pytest_retort.errors import BadInput
from pytest_retort.reports.figures import plural
from pytest_retort.running.registry import load_registry
from pytest_retort.task.history import read_commit
from pytest_retort.userfiles.document import read_document

TASK_KEYS = {
    "setup": "a shell line that prepares the workspace, such as 'pip install -e .'",
    "test": "a shell line that runs the tests",
    "workdir": "the project's folder within the repository",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("repo", metavar="REPO", help="a repository's folder or URL")
    parser.add_argument("commit", metavar="COMMIT", help="an id, a branch or a tag")
    parser.add_argument(
        "--output",
        "-o",
        type=Path,
        metavar="FOLDER",
        help="the folder to write, which names the task (default: REPO-COMMIT)",
    )
    parser.add_argument("--language", help="(default: that of the commit's tests)")
    parser.add_argument(
        "--seed",
        choices=("auto", "copy", "reference"),
        default="auto",
        help="copy the parent into seed/, or refer to it (default: refer to a large one)",
    )
    parser.add_argument(
        "--path", action="append", default=[], help="take only this file or folder; repeatable"
    )
    for key, summary in TASK_KEYS.items():
        parser.add_argument(f"--{key}", help=summary)
    parser.add_argument(
        "--settings",
        type=Path,
        metavar="FILE",
        help="a YAML file of further keys for task.yaml, such as services and env",
    )
    parser.add_argument(
        "--repeat",
        type=scoring_options.at_least_one,
        default=3,
        metavar="N",
        help="runs of the tests after the commit, to find those that vary (default: 3)",
    )
    scoring_options.add_sandbox(parser)


def run(arguments: argparse.Namespace) -> int:
    registry = load_registry()
    commit = read_commit(arguments.repo, arguments.commit, arguments.path)
    default = f"{Path(commit.repo).name.removesuffix('.git')}-{commit.id[:7]}"
    recipe = Recipe(
        folder=arguments.output or Path(default),
        language=arguments.language,
        seed=arguments.seed,
        paths=tuple(arguments.path),
        settings=_settings(arguments),
        sandbox=scoring_options.sandbox_from(arguments, registry) or "auto",
        repeat=arguments.repeat,
    )
    generated = make_task(commit, recipe, registry, partial(print, flush=True))
    print(f"Wrote {recipe.folder}: {plural(len(generated.requirements), 'requirement')}, ", end="")
    print(f"and {plural(generated.still_pass, 'test')} that must still pass.")
    for test, why in generated.left_out.items():
        print(f"Left out {test}: {why}")
    print(f"The prompt is the commit's message: edit it in {recipe.folder / 'task.yaml'}.")
    print(f"Then prove the task with: retort tasks verify {shlex.quote(str(recipe.folder))}")
    return 0


def _settings(arguments: argparse.Namespace) -> dict[str, Any]:
    settings = read_document(arguments.settings).plain() if arguments.settings else {}
    if not isinstance(settings, dict):
        raise BadInput(f"{arguments.settings} holds no keys.", cure="Write it as a task.yaml.")
    return settings | {key: getattr(arguments, key) for key in TASK_KEYS if getattr(arguments, key)}
