"""Collecting 10,000 cells against a plain parametrised test, and running 1,000 against 100."""

from __future__ import annotations

import tempfile
from functools import partial
from pathlib import Path

from ratios import best_of, show
from support.sleepers import run_pytest, write_project

PLAIN = """
import pytest

@pytest.mark.parametrize("case", range(10_000))
def test_plain(case):
    pass
"""
MATRIX = """
tasks: [rest-api-crud]
replicates: 125
factors:
  language: [python, go]
  model: [claude-opus-5, gpt-5.6-terra]
  effort: [low, medium, high, xhigh, max]
  prompt: [none, neutral, tdd, bdd]
"""


def collecting(folder: Path) -> None:
    (folder / "test_plain.py").write_text(PLAIN)
    (folder / "m.yaml").write_text(MATRIX)
    collect = partial(run_pytest, folder, "--collect-only", "-q")
    plain = best_of(partial(collect, "test_plain.py"))
    ours = best_of(partial(collect, "--retort-matrix=m.yaml"))
    show("collecting 10,000 cells", ours / plain, 2, note=f"{ours:.2f} s against {plain:.2f} s")


def growth(folder: Path) -> None:
    seconds = {}
    for cells in (100, 1000):
        project = folder / str(cells)
        write_project(project, "true", replicates=cells)
        run = partial(run_pytest, project, "--retort-matrix=m.yaml", "-n", "2")
        seconds[cells] = best_of(run, repeats=1)
    note = f"{seconds[1000]:.0f} s against {seconds[100]:.0f} s"
    show("running 1,000 cells, to 100", seconds[1000] / seconds[100], 11, note=note)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        collecting(Path(scratch))
        growth(Path(scratch))
