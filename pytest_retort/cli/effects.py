"""`retort effects`"""

from __future__ import annotations

import argparse

from pytest_retort.cli.options import add_report_options
from pytest_retort.cli.output import closing_notes, print_report
from pytest_retort.reports.effects import MOST_PREDICTIONS, effects_document


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="every prediction")
    add_report_options(parser)


def run(arguments: argparse.Namespace) -> int:
    most = None if arguments.all or arguments.format == "json" else MOST_PREDICTIONS
    return print_report(
        arguments, lambda chosen: effects_document(chosen.results, most) + closing_notes(chosen)
    )
