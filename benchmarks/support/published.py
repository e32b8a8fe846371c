"""The runs of adrianco/retort's master.csv, as `retort import` stores them."""

from __future__ import annotations

import sys
from pathlib import Path

from pytest_retort.store.imports.foreign import launch_of
from pytest_retort.store.imports.readers import read_file
from pytest_retort.store.rows import launch_row
from pytest_retort.values.cell import Cell
from pytest_retort.values.run import Run

from .racing import make_cell

USUAL_PLACE = Path(__file__).parents[3] / "shared" / "data" / "retort" / "master.csv"


def published_runs() -> list[Run]:
    """Oldest first. The file is the script's argument."""
    path = Path(sys.argv[1]) if len(sys.argv) > 1 else USUAL_PLACE
    if not path.is_file():
        print(f"Left out, for want of adrianco/retort's results: {sys.argv[0]} path/to/master.csv")
        return []
    runs = [Run(**launch_row(launch_of(row))) for row in read_file(path, "adrianco")]
    return sorted(runs, key=lambda run: run.started_at or "")


def cell_of(run: Run) -> Cell:
    resolved = {name: getattr(run, name) for name in ("language", "model", "effort", "prompt")}
    levels = {**run.factors, **resolved, "tooling": run.tooling, "agent": run.agent or "unknown"}
    return make_cell(run.task, run.replicate, **levels)
