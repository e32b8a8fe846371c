"""The command line."""

import argparse
import csv
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from pathlib import Path
from typing import NoReturn, TextIO

from csvpipe.commands import aggregate, filter_rows, sort_rows
from csvpipe.table import Row, Table, UsageError


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see --help")


def main(arguments: list[str]) -> int:
    try:
        _run(_parser().parse_args(arguments))
    except (UsageError, OSError, UnicodeError, csv.Error) as error:
        print(f"csvpipe: {error}", file=sys.stderr)
        return 1
    return 0


def _run(options: argparse.Namespace) -> None:
    if options.file and options.output and options.file.resolve() == options.output.resolve():
        raise UsageError("the output would overwrite the input")
    with _open(options.file, "r", sys.stdin) as source:
        table = Table(source)
        result = _command(table, options)
        # A command finds its errors before it yields the header, and so before OUT is emptied.
        rows = chain([next(result)], result)
        with _open(options.output, "w", sys.stdout) as target:
            csv.writer(target, lineterminator="\n").writerows(rows)
    if table.skipped:
        print(f"skipped {table.skipped} malformed rows", file=sys.stderr)


def _command(table: Table, options: argparse.Namespace) -> Iterator[Row]:
    if options.command == "filter":
        return filter_rows(table, options.where)
    if options.command == "sort":
        return sort_rows(table, options.by, descending=options.desc)
    return aggregate(table, options.group_by, options.op, options.column)


def _open(path: Path | None, mode: str, standard: TextIO) -> AbstractContextManager[TextIO]:
    if path:
        return path.open(mode, encoding="utf-8", newline="")
    standard.reconfigure(encoding="utf-8", newline="")
    return nullcontext(standard)


def _parser() -> Parser:
    parser = Parser(prog="csvpipe", description="Transform CSV.")
    commands = parser.add_subparsers(dest="command", required=True)
    filtering = commands.add_parser("filter", help="keep the rows that meet a condition")
    filtering.add_argument("--where", required=True, help="such as age>30")
    sorting = commands.add_parser("sort", help="order the rows by a column")
    sorting.add_argument("--by", required=True, metavar="COLUMN")
    sorting.add_argument("--desc", action="store_true", help="greatest first")
    grouping = commands.add_parser("aggregate", help="one figure for each group")
    grouping.add_argument("--group-by", required=True, metavar="COLUMN")
    grouping.add_argument("--op", required=True, choices=["sum", "mean", "count"])
    grouping.add_argument("--column", help="what to sum or average")
    for command in (filtering, sorting, grouping):
        command.add_argument("--output", type=Path, help="default: standard output")
        command.add_argument("file", type=Path, nargs="?", help="default: standard input")
    return parser
