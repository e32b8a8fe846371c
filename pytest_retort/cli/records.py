"""`retort records`"""

from __future__ import annotations

import argparse

from pytest_retort.cli.options import add_report_options
from pytest_retort.cli.output import print_report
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
    ranking = RANKINGS[arguments.by]
    return print_report(arguments, lambda selection: records_document(selection, ranking))
