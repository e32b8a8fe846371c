"""`python -m pytest_retort.testing COMMAND...`: run a command against the scripted model."""

from __future__ import annotations

import argparse
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from pytest_retort.agents.driving.environment import SCRIPTED_MODEL
from pytest_retort.errors import RetortError
from pytest_retort.matrix.load import load_matrix
from pytest_retort.reports.figures import plural
from pytest_retort.running.registry import load_registry
from pytest_retort.task.load import load_task
from pytest_retort.testing import ModelServer, PlaySolution, Say
from pytest_retort.values.task import Task

DESCRIPTION = """\
Run a command with dummy keys, and with base URLs that lead to a scripted model on loopback.
The model writes a known solution of the task and language that it is asked for. Nothing is paid.
"""
EXAMPLE = "example: %(prog)s pytest --retort-matrix=exp55.yaml --retort-dir=.retort-trial"


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m pytest_retort.testing", description=DESCRIPTION, epilog=EXAMPLE
    )
    parser.add_argument("--solution", default="reference", help="the solution to write")
    parser.add_argument(
        "--task", action="append", default=[], metavar="FOLDER", help="a task beside the matrix's"
    )
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args(argv)
    command = options.command[options.command[:1] == ["--"] :]
    if not command:
        parser.error("name a command to run")
    try:
        tasks = [load_task(source, relative_to=Path.cwd()) for source in options.task]
    except RetortError as error:
        parser.error(str(error))
    tasks += _tasks_of_matrix(command)
    with ModelServer([PlaySolution(options.solution, tasks), Say()]) as server:
        env = {**os.environ, **server.environment(), SCRIPTED_MODEL: server.url}
        try:
            process = subprocess.Popen(command, env=env)
        except OSError as error:
            parser.error(f"cannot start {command[0]}: {error.strerror}")
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal sends it to the command too
        signal.signal(signal.SIGTERM, lambda *_: process.terminate())
        code = process.wait()
    print(
        f"The scripted model gave {plural(len(server.replies()), 'reply', 'replies')}. "
        "Tokens and costs are made up, and nothing was paid.",
        file=sys.stderr,
    )
    return code if code >= 0 else 128 - code


def _tasks_of_matrix(command: list[str]) -> list[Task]:
    named = re.search(r"\0--retort-matrix[=\0]([^\0]+)", "\0".join(command))
    if named is None:
        return []
    path = Path(named[1]).expanduser()
    try:
        matrix = load_matrix(path, load_registry(folder=path.parent).known_names())
    except RetortError:
        return []  # pytest says what is wrong, or has options that make it right
    return list({cell.task.name: cell.task for cell in matrix.cells}.values())


if __name__ == "__main__":
    sys.exit(main())
