"""What a mining run ends with: each commit's outcome, the yield, and the matrix to run next."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pytest_retort.authoring.mining.miner import Outcome
from pytest_retort.reports.document import Column, Document, Lines, Sentence, Shown, Table
from pytest_retort.reports.figures import plural
from pytest_retort.task.load import UNSTATED_FILE

MATRIX = "mined.yaml"
COLUMNS = (
    Column("commit", "Commit"),
    Column("date", "Date"),
    Column("title"),
    Column("status", "Status"),
    Column("task", "Task"),
    Column("reason", "Reason"),
    Column("candidate"),
    Column("seconds"),
)


def summary(outcomes: Sequence[Outcome], folder: Path, notes: Sequence[str]) -> Document:
    rows = [
        {
            "commit": Shown(each.landing.entry.id, each.landing.entry.id[:10]),
            "date": str(each.landing.entry.day),
            "title": each.landing.title,
            "status": each.status,
            "task": Shown(each.task, each.task or ""),
            "reason": each.reason,
            "candidate": each.is_candidate,
            "seconds": each.seconds and round(each.seconds, 2),
        }
        for each in outcomes
    ]
    sentences = [*notes, _yield(outcomes)]
    counts = Counter(each.status for each in outcomes)
    if counts["needs-prompt"]:
        sentences.append(
            f"To make a waiting task ready, say in its prompt what its {UNSTATED_FILE} lists, and "
            "run `retort tasks verify` on it."
        )
    if short := [
        each.task for each in outcomes if each.has_short_prompt and each.status == "ready"
    ]:
        sentences.append(
            "A prompt of one line may say too little for a fair task. Read, and add to, `prompt` "
            f"in the task.yaml of: {', '.join(map(str, short))}."
        )
    document: Document = [Table("commits", COLUMNS, rows, wrap=70), *map(Sentence, sentences)]
    if counts["ready"]:
        document += [
            Sentence(
                f"Try the suite for free: save this as {MATRIX}, and run `pytest "
                f"--retort-matrix={MATRIX}`. The team's own changes should pass, and doing nothing "
                "should fail. Then put your agents in their place."
            ),
            Lines(
                "matrix", [f"tasks: [{_source(folder)}]", "factors:", "  agent: [reference, noop]"]
            ),
        ]
    return document


def _yield(outcomes: Sequence[Outcome]) -> str:
    candidates = sum(each.is_candidate for each in outcomes)
    ready = sum(each.status == "ready" for each in outcomes)
    made = sum(each.task is not None for each in outcomes)
    new = sum(each.task is not None and each.seconds is not None for each in outcomes)
    said = f"Yield: {plural(len(outcomes), 'commit')}, {plural(candidates, 'candidate')}"
    if not candidates:
        return f"{said}."
    return (
        f"{said}, {made} verified ({made / candidates:.0%} of the candidates, "
        f"{made / len(outcomes):.0%} of the commits): {ready} ready, {made - ready} waiting for a "
        f"better prompt. This run added {plural(new, 'task')}."
    )


def _source(folder: Path) -> str:
    path = os.path.relpath(folder)
    path = str(folder.absolute()) if path.startswith("..") else f"./{path}"
    return path if re.fullmatch(r"[\w./-]+", path) else json.dumps(path, ensure_ascii=False)
