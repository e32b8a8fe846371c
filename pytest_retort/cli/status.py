"""`retort status`: a session's progress, from another terminal."""

from __future__ import annotations

import argparse
import sys
import time
from pathlib import Path

from pytest_retort.cli.options import add_dir, add_format
from pytest_retort.cli.output import no_runs, print_document
from pytest_retort.reports.document import Column, Document, Sentence, Table
from pytest_retort.reports.figures import count, dollars, duration
from pytest_retort.scheduling.progress import Progress, all_sessions, live_sessions, read_progress

WATCH_SECONDS = 2
CLEAR_SCREEN = "\x1b[H\x1b[2J"
SESSION_COLUMNS = (
    Column("experiment", "experiment"),
    Column("session"),
    Column("state", "state"),
    Column("total", "cells", count),
    Column("done", "done", count),
    Column("running", "running", count),
    Column("waiting", "waiting", count),
    Column("spent_usd", "spend", dollars),
    Column("budget_usd", "budget", dollars),
    Column("seconds_left", "time left", duration),
    Column("outcomes", "outcomes"),
)
CELL_COLUMNS = (
    Column("name", "running now"),
    Column("run_id"),
    Column("phase", "phase"),
    Column("seconds", "for", duration),
    Column("cost_usd", "so far", dollars),
    Column("turns", "turns", count),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dir(parser)
    add_format(parser)
    parser.add_argument("--watch", action="store_true", help="refresh until no session is running")


def run(arguments: argparse.Namespace) -> int:
    while True:
        live = live_sessions(arguments.dir)
        if arguments.watch and sys.stdout.isatty():
            print(CLEAR_SCREEN, end="")
        print_document(_status(arguments.dir, live), arguments.format)
        sys.stdout.flush()
        if not (arguments.watch and live):
            return 0
        time.sleep(WATCH_SECONDS)


def _status(results_dir: Path, live: list[str]) -> Document:
    """The live sessions, or else the last one."""
    known = all_sessions(results_dir)
    shown = [session for session in known if session in live] if live else known[-1:]
    if not shown:
        return [Sentence("A session is starting.")] if live else no_runs(results_dir)
    sessions = [read_progress(results_dir, session) for session in shown]
    document: Document = [
        Table("sessions", SESSION_COLUMNS, [_row(each, bool(live)) for each in sessions])
    ]
    if live and (running := [vars(cell) for each in sessions for cell in each.running]):
        document.append(Table("running", CELL_COLUMNS, running))
    if unknown := sum(each.unknown_costs for each in sessions):
        document.append(Sentence(f"The spend leaves out runs of unknown cost: {unknown}."))
    if not live and sum(sessions[0].done.values()) < sessions[0].total:
        document.append(Sentence("It stopped early. Continue it with --retort-resume."))
    return document


def _row(progress: Progress, is_live: bool) -> dict[str, object]:
    done, running = sum(progress.done.values()), len(progress.running) if is_live else 0
    row: dict[str, object] = {
        "experiment": progress.experiment,
        "session": progress.session,
        "state": "running" if is_live else "ended",
        "total": progress.total,
        "done": done,
        "running": running,
        "waiting": progress.total - done - running,
        "spent_usd": progress.spent_usd,
        "outcomes": [f"{amount} {status}" for status, amount in progress.done.items()],
    }
    if progress.budget_usd is not None:
        row["budget_usd"] = progress.budget_usd
    if is_live:
        row["seconds_left"] = progress.seconds_left
    return row
