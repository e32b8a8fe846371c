"""`retort best`"""

from __future__ import annotations

import argparse

from pytest_retort.cli.options import add_report_options, selection_from, share
from pytest_retort.cli.output import closing_notes, no_runs, print_document
from pytest_retort.reports.best import RELIABLE, best_document
from pytest_retort.reports.document import Document, Heading
from pytest_retort.reports.records import by_task


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--min-pass-rate",
        type=share,
        default=RELIABLE,
        help=f"the share of its runs that a reliable stack passes (default: {RELIABLE})",
    )
    add_report_options(parser)


def run(arguments: argparse.Namespace) -> int:
    selection = selection_from(arguments)
    document: Document = []
    for task, results in by_task(selection.results).items():
        document += [Heading(task), *best_document(results, arguments.min_pass_rate)]
    document += closing_notes(selection) if selection.runs else no_runs(arguments.dir, selection)
    print_document(document, arguments.format)
    return 0
