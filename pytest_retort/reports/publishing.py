"""What `--no-code` leaves out: source, transcripts, and all text that may quote either."""

from __future__ import annotations

import re
from dataclasses import replace

from pytest_retort.reports.document import Document, Heading, Lines, Sentence, Table
from pytest_retort.reports.selection import Selection

# After a colon, a reason may quote a compiler or an agent, but for the ids of what is unmet.
QUOTED = re.compile(r"(?<!unmet): .*?(?=; unmet: [^;]*$|$)", re.DOTALL)
QUOTING_COLUMNS = ("example", "evidence", "judge_evidence")


def selection_without_code(selection: Selection) -> Selection:
    runs = [
        replace(run, reason=QUOTED.sub("", run.reason)) if run.reason else run
        for run in selection.runs
    ]
    return replace(selection, runs=runs)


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
