"""`retort import`"""

from __future__ import annotations

import argparse
from pathlib import Path

from pytest_retort.cli.options import add_dir
from pytest_retort.cli.output import print_document
from pytest_retort.reports.document import Sentence
from pytest_retort.reports.figures import listing, plural
from pytest_retort.store.imports.merge import import_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        type=Path,
        metavar="SOURCE",
        help="a CSV with `task` and `passed`; a results folder; a Harbor job; master.db, "
        "master.csv or a retort.db; or a tree that holds any but the first",
    )
    add_dir(parser)
    parser.add_argument(
        "--experiment", metavar="NAME", help="for a plain CSV or a Harbor job (default: its name)"
    )
    parser.add_argument(
        "--owner",
        default="adrianco",
        help="labels a retort.db that is not under experiments/OWNER/ (default: adrianco)",
    )


def run(arguments: argparse.Namespace) -> int:
    counts = import_results(
        arguments.sources, arguments.dir, owner=arguments.owner, experiment=arguments.experiment
    )
    summary = (
        f"Imported {plural(counts.new, 'new run')} into {arguments.dir}; "
        f"{counts.updated:,} updated, {counts.unchanged:,} already there."
    )
    summary += f" Factors: {listing(counts.factors)}." if counts.factors else ""
    print_document([Sentence(summary)], "text")
    return 0
