"""Tells whether an agent ended by itself just before it was stopped, or pytest was killed."""

from __future__ import annotations

import time
from dataclasses import replace
from pathlib import Path

from pytest_retort.agents.costs.prices import overrides_of
from pytest_retort.agents.driving.limits import spent
from pytest_retort.agents.gateway.log import combined, logged_usage, was_cut_off
from pytest_retort.agents.logs.command import USAGE_FILE, CommandLog, UsageFile
from pytest_retort.agents.logs.credit import credited
from pytest_retort.agents.logs.events import Event, amount, parse
from pytest_retort.agents.logs.files import read_untrusted
from pytest_retort.agents.logs.saved import replay_log
from pytest_retort.values.attempt import Attempt, Usage
from pytest_retort.values.cell import Cell

EXIT_NOTE_VARIABLE = "RETORT_EXIT_NOTE"  # asks the box's supervisor to say how its program ended
NOTE_SECONDS = 2


def exit_note(root: Path) -> Path:
    return root / "agent-exit.json"


def read_note(root: Path) -> Event:
    return parse(read_untrusted(exit_note(root)))


def ended_by_itself(note: Event) -> bool:
    """With exit code 0, and before any signal of ours."""
    return note.get("returncode") == 0 and note.get("signalled") is False


def last_usage(cell: Cell, root: Path, log: Path, journalled: Usage | None) -> Usage:
    """Of an agent whose end nobody saw. Its log and its usage file may be ahead of the journal."""
    reader = replay_log(log, model=cell.model, prices=overrides_of(cell)) if log.exists() else None
    for file in root.glob(f"tmp/*/{USAGE_FILE}") if cell.profile.kind == "command" else ():
        reader = reader or CommandLog(cell.model, overrides_of(cell))
        reader.feed(UsageFile(file, cell.model).new_lines())
    found = [journalled or Usage(), reader.usage() if reader else Usage()]
    found.append(logged_usage(cell, log.parent))
    return replace(
        max(found, key=lambda each: (each.cost_usd or 0, each.tokens or 0)), partial=True
    )


def finished_attempt(cell: Cell, root: Path, log: Path) -> Attempt | None:
    """Only where the supervisor's note and the log agree: in doubt, the run was interrupted."""
    deadline = time.monotonic() + NOTE_SECONDS
    while not (note := read_note(root)) and time.monotonic() < deadline:
        time.sleep(0.05)
    if not ended_by_itself(note) or not log.exists():
        return None
    if was_cut_off(log.parent):
        return None
    metered = logged_usage(cell, log.parent)
    attempt = Attempt(duration_seconds=amount(note.get("seconds")), exit_code=0, usage=metered)
    reader = replay_log(log, model=cell.model, prices=overrides_of(cell))
    if reader is None:
        return attempt if cell.profile.kind == "command" else None
    is_whole = reader.done or not reader.gives_result
    if not is_whole or reader.ending_at(0) or spent(cell.limits, reader.usage()):
        return None
    usage = reader.usage() if reader.done else replace(reader.usage(), partial=True)
    attempt = replace(attempt, usage=combined(usage, metered), last_message=reader.last_message)
    checked = replace(attempt, steps=reader.transcript())
    return credited(checked, cell.model, shows_replies=reader.gives_result)
