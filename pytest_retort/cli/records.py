"""`retort records`"""

from __future__ import annotations

import argparse

from pytest_retort.cli.options import add_report_options, selection_from
from pytest_retort.cli.output import no_runs, print_document
from pytest_retort.reports.records import RANKINGS, records_document


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--by",
        choices=RANKINGS,
        default="time",
        help="time: the fastest and slowest (default); cost: the cheapest and dearest",
    )
    add_report_options(parser)


def run(arguments: argparse.Namespace) -> int:
    selection = selection_from(arguments)
    if selection.runs:
        print_document(records_document(selection, RANKINGS[arguments.by]), arguments.format)
    else:
        print_document(no_runs(arguments.dir, selection), arguments.format)
    return 0
