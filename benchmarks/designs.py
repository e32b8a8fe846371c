"""78 of 13 x 4 x 5 x 3 stacks: how efficient the choice is, and how long it takes."""

from __future__ import annotations

import itertools
import subprocess
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from ratios import best_of, show
from support.sleepers import run_pytest, write_project

from pytest_retort.planning.design.optimal import Point, choose, indicators, rank

LEVELS = (13, 4, 5, 3)
RUNS = 78
FACTORS = {f"f{place}": [f"l{n}" for n in range(size)] for place, size in enumerate(LEVELS)}
# In a process of its own, so that the time includes importing numpy.
CHOOSING = f"""
import time
from pathlib import Path
from pytest_retort.matrix.load import load_matrix
from pytest_retort.matrix.value import Fraction
from pytest_retort.running.registry import load_registry
import pytest_retort.session.controller

matrix = load_matrix(Path("m.yaml"), load_registry().known_names())
start = time.perf_counter()
from pytest_retort.planning.design.choice import choose_design
choose_design(matrix, Fraction(runs={RUNS}), Path(".retort"), resume=False)
print(time.perf_counter() - start)
"""


def log_information(points: list[Point]) -> float:
    """The log of the D-criterion for each run and each effect."""
    rows = indicators(points)
    values = np.linalg.eigvalsh(rows.T @ rows / len(points))
    return float(np.log(values[-rank(points) :]).mean())


def efficiency() -> None:
    grid = list(itertools.product(*FACTORS.values()))
    chosen = sorted(choose(grid, RUNS))
    ratio = np.exp(log_information(chosen) - log_information(grid)) * (rank(chosen) == rank(grid))
    uses = [Counter(levels).values() for levels in zip(*chosen, strict=True)]
    note = "uses of a level: " + ", ".join(f"{min(each)} to {max(each)}" for each in uses)
    show("D-efficiency, to the full grid's", ratio, 0.97, at_least=True, note=note)


def speed(folder: Path) -> None:
    write_project(folder, "true", factors=FACTORS)
    collecting = best_of(partial(run_pytest, folder, "--retort-matrix=m.yaml", "--co", "-q"))
    (folder / "nap" / "task.yaml").write_text("name: nap\nprompt: Take a nap.\n")
    command = [sys.executable, "-c", CHOOSING]
    choosing = min(float(subprocess.check_output(command, cwd=folder)) for _ in range(3))
    note = f"{choosing:.2f} s against {collecting:.2f} s"
    show("choosing, to `pytest --collect-only` of the grid", choosing / collecting, 1, note=note)


if __name__ == "__main__":
    efficiency()
    with tempfile.TemporaryDirectory() as scratch:
        speed(Path(scratch) / "project")
