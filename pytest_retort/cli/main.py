"""Finds the subcommand, and imports that one alone so that `retort --help` stays quick."""

from __future__ import annotations

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from pytest_retort.errors import BadInput, RetortError

# name: (module with `add_arguments(parser)` and `run(arguments) -> int`, help)
COMMANDS = {
    "init": ("init", "write a one-cell matrix for the agent that is installed"),
    "doctor": ("doctor", "check a matrix's programs, logins, sandbox, sources and disk"),
    "tasks": ("tasks", "list, show, write and verify tasks"),
    "status": ("status", "show the progress and spend of a running experiment"),
    "show": ("show", "print one run: figures, requirements, files and condensed log"),
    "rescore": ("rescore", "score archived work again, calling no agent"),
    "import": ("import_", "merge result folders, or adrianco/retort's results, into the store"),
    "clean": ("clean", "list and remove left containers, images, workspaces and old caches"),
    "export": ("export", "write the runs as CSV or JSON"),
    "leaderboard": ("leaderboard", "rank the stacks over the tasks that they share"),
    "records": ("records", "the fastest and slowest pass of each task"),
    "compare": ("compare", "compare the levels of a factor, two runs, or against a baseline"),
    "effects": ("effects", "what each factor does to time, cost and passing"),
    "best": ("best", "the cheapest and fastest stack that passes reliably"),
    "report": ("report", "write the whole analysis as Markdown or HTML"),
    "view": ("view", "serve the report on this machine, with nothing cut, and follow a session"),
}
EXIT_BAD_INPUT = 4  # as pytest's usage error
EXIT_BENCH_ERROR = 3
EXIT_INTERRUPTED = 130


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"retort {version('pytest-retort')}")
        parser.exit()


def build_parser(chosen: Sequence[str] = tuple(COMMANDS)) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="retort",
        description="Tasks, results and reports. Run a matrix with: pytest --retort-matrix=FILE",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (module_name, summary) in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name in chosen:
            module = importlib.import_module(f"pytest_retort.cli.{module_name}")
            module.add_arguments(subparser)
            subparser.set_defaults(run_command=module.run, refuse=subparser.error)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    arguments, unknown = build_parser(words[:1]).parse_known_args(words)
    if unknown:  # with the subcommand's usage, where argparse would show the top level's
        arguments.refuse(f"unrecognized arguments: {' '.join(unknown)}")
    try:
        return int(arguments.run_command(arguments))
    except RetortError as error:
        print(f"retort: {error}", file=sys.stderr)
        return EXIT_BAD_INPUT if isinstance(error, BadInput) else EXIT_BENCH_ERROR
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        # The reader (`head`) has left; without this Python complains again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
