"""`retort effects`"""

from __future__ import annotations

import argparse

from pytest_retort.cli.options import add_report_options, selection_from
from pytest_retort.cli.output import closing_notes, no_runs, print_document
from pytest_retort.reports.effects import MOST_PREDICTIONS, effects_document


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="every prediction")
    add_report_options(parser)


def run(arguments: argparse.Namespace) -> int:
    selection = selection_from(arguments)
    most = None if arguments.all or arguments.format == "json" else MOST_PREDICTIONS
    if selection.runs:
        document = effects_document(selection.results, most) + closing_notes(selection)
    else:
        document = no_runs(arguments.dir, selection)
    print_document(document, arguments.format)
    return 0
