"""What `--no-code` leaves out: source, transcripts, and all text that may quote either."""

from __future__ import annotations

import re
from dataclasses import replace

from pytest_retort.reports.document import Document, Heading, Lines, Sentence, Table
from pytest_retort.reports.figures import plural
from pytest_retort.reports.selection import Selection
from pytest_retort.values.attempt import Ending
from pytest_retort.values.run import Run
from pytest_retort.values.verdict import VERDICTS

# After a colon, a reason may quote a compiler or an agent, but for the ids of what is unmet.
QUOTED = re.compile(r"(?<!unmet): .*?(?=; unmet: [^;]*$|$)", re.DOTALL)
QUOTING_COLUMNS = ("example", "evidence", "judge_evidence")


def selection_without_code(selection: Selection) -> Selection:
    runs = [replace(run, reason=_reason(run)) if run.reason else run for run in selection.runs]
    amount = len(selection.unreadable)  # each names its path, and may quote its file
    unreadable = [f"{plural(amount, 'run')}."] if amount else []
    return replace(selection, runs=runs, unreadable=unreadable)


def _reason(run: Run) -> str | None:
    """An agent's or a scorer's own words may hold anything, so only their kind is told."""
    if run.ending not in (None, Ending.FINISHED):
        return str(run.ending).replace("_", " ")
    return QUOTED.sub("", run.reason or "") if run.status in VERDICTS else None


def without_code(document: Document) -> Document:
    kept: Document = []
    for block in document:
        if isinstance(block, Lines):
            if kept and isinstance(kept[-1], Heading):
                kept.pop()
        elif isinstance(block, Table) and block.name in ("friction", "requirements"):
            columns = [column for column in block.columns if column.key not in QUOTING_COLUMNS]
            kept.append(replace(block, columns=columns))
        elif not (isinstance(block, Sentence) and block.role == "quoting"):
            kept.append(block)
    return kept
