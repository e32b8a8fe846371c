"""The scoring half of a run's bench: what would make two scores unlike."""

from __future__ import annotations

from pathlib import Path

from pytest_retort.digests import digest, file_digest
from pytest_retort.values.cell import Cell
from pytest_retort.workspace.copying import tree_files

SCORING_VERSION = "1"  # raise it when the same work could get another score


def scoring_bench(cell: Cell) -> dict[str, str]:
    task = cell.task
    listed = [(r.id, r.text, r.how_to_verify, r.hidden_tests) for r in task.requirements]
    folders = (task.checks_folder, task.hidden_tests_folder)
    checks = digest(
        [listed, task.test, task.own_tests, task.leave_out],
        [_contents(folder) if folder else None for folder in folders],
    )
    judge = f"{cell.judge.profile.kind}:{cell.judge.model}" if cell.judge else "none"
    return {"checks": checks, "judge": judge, "scoring": SCORING_VERSION}


def _contents(folder: Path) -> list[tuple[str, str]]:
    return [
        (str(file), file_digest((folder / file).resolve()))
        for file in tree_files(folder)
        if (folder / file).is_file() and not any(part.startswith(".") for part in file.parts)
    ]
