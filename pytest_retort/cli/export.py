"""`retort export`"""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from pytest_retort.cli.options import add_dir, add_filters, add_format, selection_from
from pytest_retort.cli.output import no_runs, write_text
from pytest_retort.reports.figures import listing
from pytest_retort.reports.predictions import predictions
from pytest_retort.reports.render import as_text, csv_text, json_text
from pytest_retort.store.rows import COLUMNS
from pytest_retort.values.run import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dir(parser)
    add_format(parser, ("csv", "json", "swebench"), default=None)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="(default: print CSV)")
    parser.add_argument(
        "--replicate", type=int, default=1, metavar="N", help="for swebench: which one (default: 1)"
    )
    add_filters(parser)


def run(arguments: argparse.Namespace) -> int:
    selection, output = selection_from(arguments), arguments.output
    if arguments.format == "swebench":
        return _write_predictions(selection.runs, arguments.replicate, output)
    records = [_record(run) for run in selection.runs]
    names = list(dict.fromkeys([*COLUMNS, "passed", *(name for r in records for name in r)]))
    format = arguments.format or ("json" if output and output.suffix == ".json" else "csv")
    write_text(json_text(records) if format == "json" else csv_text(names, records), output)
    if not selection.runs:
        sys.stderr.write(as_text(no_runs(arguments.dir)))
    for note in selection.notes():
        print(note, file=sys.stderr)
    return 0


def _write_predictions(runs: Sequence[Run], replicate: int, output: Path | None) -> int:
    found, left_out = predictions(runs, replicate)
    lines = "".join(f"{json.dumps(each)}\n" for each in found)
    write_text(json_text(found) if output and output.suffix == ".json" else lines, output)
    if left_out:
        print(f"Left out, for want of a verdict: {listing(left_out)}.", file=sys.stderr)
    return 0


def _record(run: Run) -> dict[str, object]:
    """The view's columns, and then what a plain CSV of results has: `passed` and each factor."""
    record = {name: getattr(run, name) for name in COLUMNS}
    record["passed"] = {"passed": True, "failed": False}.get(run.status)
    return record | {name: level for name, level in run.factors.items() if name not in record}
