"""`retort clean`: lists, and on request removes, what runs leave beside their results."""

from __future__ import annotations

import argparse
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pytest_retort.cli.options import add_dir, add_format
from pytest_retort.cli.output import print_document
from pytest_retort.errors import BenchError
from pytest_retort.launch.leftovers import (
    Leftover,
    PaidWork,
    Why,
    caches,
    left_workspaces,
    of_engine,
)
from pytest_retort.locks import alone_with
from pytest_retort.reports.document import Column, Document, Sentence, Table
from pytest_retort.reports.figures import plural
from pytest_retort.sandboxes.containers.engine import connect
from pytest_retort.sandboxes.containers.inventory import labelled
from pytest_retort.task.checkout import cache_root
from pytest_retort.workspace.places import workspace_parent

EXIT_NOT_ALL = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--remove", action="store_true", help="remove what is listed as removable")
    parser.add_argument(
        "--older-than",
        type=_days,
        default=30,
        metavar="DAYS",
        help="a cache is old if it was not used for so long (default: 30)",
    )
    parser.add_argument(
        "--discard-paid-work",
        action="store_true",
        help="also containers and workspaces whose work may not be archived and scored",
    )
    parser.add_argument(
        "--workspace-root", type=Path, metavar="FOLDER", help="the matrix's, if it sets one"
    )
    add_dir(parser)
    add_format(parser)


def run(arguments: argparse.Namespace) -> int:
    workspaces = workspace_parent(arguments.workspace_root)
    paid = PaidWork(arguments.dir, workspaces, arguments.discard_paid_work)
    notes: list[str] = []
    with alone_with(cache_root(), workspaces) as is_alone:
        try:
            found = list(of_engine(labelled(connect()), paid))
        except BenchError as error:
            found, notes = [], [f"No container, image or volume was looked at. {error}."]
        found += left_workspaces(paid)
        found += caches(cache_root(), arguments.older_than, arguments.dir)
        if not is_alone:
            found = [replace(each, stays=each.stays or Why.IN_USE) for each in found]
            notes.append("A pytest session or another retort command is running: wait for its end.")
        states = [_dealt_with(each, remove=arguments.remove) for each in found]
    print_document([*_report(found, states, arguments), *map(Sentence, notes)], arguments.format)
    has_failed = any(state.startswith("failed") for state in states)
    return EXIT_NOT_ALL if has_failed or (arguments.remove and not is_alone) else 0


def _dealt_with(leftover: Leftover, *, remove: bool) -> str:
    if leftover.stays:
        return f"stays: {leftover.stays}"
    if not remove:
        return "removable"
    try:
        leftover.remove()
    except (BenchError, OSError) as error:
        return f"failed: {error}"
    return "removed"


def _report(
    found: Sequence[Leftover], states: Sequence[str], arguments: argparse.Namespace
) -> Document:
    rows = [
        {"kind": each.kind, "name": each.name, "state": state}
        | ({} if each.size is None else {"bytes": each.size})
        for each, state in zip(found, states, strict=True)
        if each.stays != Why.RECENT
    ]
    columns = [Column(key, key) for key in ("kind", "name", "state")]
    columns.insert(2, Column("bytes", "size", _size))
    said = []
    if arguments.remove:
        said.append(f"Removed {plural(states.count('removed'), 'item')}.")
    elif removable := states.count("removable"):
        said.append(f"To remove {plural(removable, 'item')}, add --remove.")
    else:
        said.append("There is nothing to remove.")
    if recent := [each.size or 0 for each in found if each.stays == Why.RECENT]:
        said.append(
            f"Used in the last {arguments.older_than:g} days, and kept: "
            f"{plural(len(recent), 'cache')}, {_size(sum(recent))}. See --older-than."
        )
    if any(each.stays in (Why.PAID, Why.MAYBE_PAID) for each in found):
        said.append(
            "To score paid work, run its matrix with --retort-resume. Name its results folder "
            "with --dir, or give the work up with --discard-paid-work."
        )
    is_shown = rows or arguments.format in ("json", "csv")
    return [*([Table("leftovers", columns, rows)] if is_shown else []), *map(Sentence, said)]


def _size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def _days(text: str) -> float:
    try:
        if 0 <= (days := float(text)) < math.inf:
            return days
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is no number of days. Give one such as 30, or 0.")
