"""`retort show`"""

from __future__ import annotations

import argparse
import sys

from pytest_retort.cli.options import add_report_options
from pytest_retort.cli.output import print_document, print_report, write_text
from pytest_retort.errors import BadInput
from pytest_retort.reports.change import folder_with_work, outside_note, patch_text
from pytest_retort.reports.columns import RESULT_COLUMNS, Sizes, result_row
from pytest_retort.reports.document import Column, Document, Lines, Sentence, Table
from pytest_retort.reports.marks import caveats
from pytest_retort.reports.render import printable
from pytest_retort.reports.run_page import run_document
from pytest_retort.reports.selection import Selection
from pytest_retort.store.cells import result_of
from pytest_retort.store.database import Store

MOST_LISTED = 30
LISTED = ("id", "stack", "experiment", "status", "duration_seconds", "cost_usd", "marks")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run",
        nargs="?",
        metavar="RUN",
        help="a run's id, either end of it, or its folder; without one, list the latest runs",
    )
    parser.add_argument("--all", action="store_true", help="every log line and file, or every run")
    parser.add_argument("--diff", action="store_true", help="print only its change, as a patch")
    add_report_options(parser)


def run(arguments: argparse.Namespace) -> int:
    whole = arguments.all or arguments.format in ("json", "csv")
    if arguments.diff:
        return _print_change(arguments)
    if not arguments.run:
        return print_report(arguments, lambda selection: _list_runs(selection, whole))
    print_document(_one_run(arguments, whole), arguments.format)
    return 0


def _print_change(arguments: argparse.Namespace) -> int:
    if not arguments.run:
        raise BadInput("--diff needs a run.", cure="`retort show` lists the runs.")
    with Store(arguments.dir) as store:
        store.sync()
        run = store.run(arguments.run)
    if not (folder := folder_with_work(run)):
        raise BadInput(f"The work of run {run.id} was not kept, so its change is unknown.")
    patch = patch_text(folder)
    if note := outside_note(folder) or ("" if patch else "It changed no file of text."):
        print(printable(note), file=sys.stderr)
    if arguments.format == "text":  # a patch of files with Windows' line ends must keep them
        write_text("\r\n".join(map(printable, patch.split("\r\n"))))
    else:
        print_document([Lines("diff", patch.splitlines())], arguments.format)
    return 0


def _one_run(arguments: argparse.Namespace, whole: bool) -> Document:
    with Store(arguments.dir) as store:
        store.sync()
        run = store.run(arguments.run)
        task_runs = store.runs(task=run.task)
    page = run_document(run, result_of(run, task_runs), Sizes(task_runs), whole=whole)
    return [*page, Sentence(f"Folder: {run.folder}")]


def _list_runs(selection: Selection, whole: bool) -> Document:
    results = selection.results if whole else selection.results[-MOST_LISTED:]
    sizes = Sizes(selection.runs)
    columns = [column if column.key in LISTED else Column(column.key) for column in RESULT_COLUMNS]
    columns = [Column("task", "task") if column.key == "task" else column for column in columns]
    notes = selection.notes() + caveats(results)
    if len(results) < len(selection.results):
        notes.insert(
            0, f"The latest {len(results)} of {len(selection.results):,}; --all lists all."
        )
    table = Table("runs", columns, [result_row(result, sizes) for result in results])
    return [table, *map(Sentence, notes)]
