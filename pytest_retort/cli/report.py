"""`retort report`"""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from pytest_retort.cli.options import add_dir, add_filters, add_format, selection_from
from pytest_retort.cli.output import no_runs, print_document, write_text
from pytest_retort.reports.document import Document, Plot
from pytest_retort.reports.html.page import plain_html, report_html
from pytest_retort.reports.notes import read_notes
from pytest_retort.reports.plots import plot_svg
from pytest_retort.reports.render import RENDERERS
from pytest_retort.reports.whole import TITLE, Report

ENDINGS = {".html": "html", ".htm": "html", ".json": "json", ".csv": "csv", ".txt": "text"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dir(parser)
    add_format(parser, (*RENDERERS, "html"), default=None)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="(default: print Markdown)"
    )
    parser.add_argument(
        "--notes",
        type=Path,
        metavar="FOLDER",
        help="your own Markdown: TASK.md, RUN.md, and index.md for the top",
    )
    parser.add_argument("--title", default=TITLE, help="the heading")
    parser.add_argument(
        "--no-code",
        action="store_true",
        help="leave out source, transcripts and all that may quote them, for publishing",
    )
    add_filters(parser)


def run(arguments: argparse.Namespace) -> int:
    selection, output = selection_from(arguments), arguments.output
    format = arguments.format or ENDINGS.get(output.suffix.lower() if output else "", "markdown")
    notes = read_notes(arguments.notes, selection) if arguments.notes else {}
    with_plots = format == "html" or (format == "markdown" and output is not None)
    report = Report(
        arguments.title, selection, notes, with_plots=with_plots, with_code=not arguments.no_code
    )
    nothing = no_runs(arguments.dir, selection)
    if format == "html":
        write_text(
            report_html(report) if selection.runs else plain_html(report.title, nothing), output
        )
    elif not selection.runs:
        print_document(nothing, format, output)
    elif format == "csv":
        print_document([report.runs_table()], format, output)
    elif with_plots:
        print_document(_with_plot_files(report.flat(), output), format, output)
    else:
        print_document(report.flat(is_data=format == "json"), format, output)
    if output:
        print(f"Wrote {output}", file=sys.stderr)
    return 0


def _with_plot_files(document: Document, output: Path) -> Document:
    plots = [(at, block) for at, block in enumerate(document) if isinstance(block, Plot)]
    for number, (position, plot) in enumerate(plots, start=1):
        file = f"{output.stem}-plots/{number}.svg"
        write_text(plot_svg(plot), output.parent / file)
        document[position] = replace(plot, file=file)
    return document
