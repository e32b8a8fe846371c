"""The brazil checks on the reference server, against that server's start plus one answer.

Usage: python benchmarks/brazil_checks.py [FOLDER], where FOLDER holds data/kaggle.
"""

from __future__ import annotations

import csv
import json
import os
import shutil
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ratios import best_of, show

from pytest_retort.running.registry import load_registry
from pytest_retort.sandboxes.protocol import Box
from pytest_retort.scoring.checks.run import Boxes, loading_checks, run_checks
from pytest_retort.scoring.checks.values import OwnTests
from pytest_retort.store.folder import new_run_id
from pytest_retort.task.load import load_task
from pytest_retort.values.cell import Cell, Profile
from pytest_retort.values.task import Task
from pytest_retort.workspace.layout import Workspace
from pytest_retort.workspace.provision import provisioned
from pytest_retort.workspace.sources import lay_solution, material

BESIDE_THE_CHECKOUT = Path(__file__).resolve().parents[2] / "shared" / "data" / "brazil"
PLAYERS = Path("data/kaggle/fifa_data.csv")
REAL_PLAYERS = 18_207
ONE_QUESTION = [
    {"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25"}},
    {
        "id": 2,
        "method": "tools/call",
        "params": {"name": "standings", "arguments": {"season": 2019}},
    },
]
# The solution's own tests are run for every task, checks or none, so they are not timed here.
OWN_TESTS = OwnTests(passed=3, failed=0, added=3)


def chosen_folder() -> Path | None:
    """None clones the task's repository."""
    if len(sys.argv) > 1:
        return Path(sys.argv[1]).resolve()
    return BESIDE_THE_CHECKOUT if BESIDE_THE_CHECKOUT.is_dir() else None


def answer_once(box: Box) -> None:
    lines = "".join(json.dumps({"jsonrpc": "2.0", **each}) + "\n" for each in ONE_QUESTION)
    done = box.run(["sh", "run.sh"], input=lines, env={"DATA_DIR": "data/kaggle"}, timeout=60)
    if "Flamengo" not in done.stdout:
        sys.exit(f"The server did not answer: {done.stderr}")


def check(task: Task, workspace: Workspace, boxes: Boxes) -> None:
    with loading_checks(task, workspace, workspace.scratch() / "checks.log") as child:
        result = run_checks(
            child, task, workspace, boxes, project=workspace.path, tests=lambda: OWN_TESTS
        )
    if failed := [case for case in result.cases if not case.passed]:
        sys.exit(f"The reference failed: {failed[0]}")


def with_every_player(folder: Path, target: Path) -> Path | None:
    """A copy whose player file has the real one's size, or None if it has that already."""
    header, *rows = (folder / PLAYERS).read_bytes().splitlines()
    if len(rows) >= REAL_PLAYERS:
        return None
    (target / PLAYERS).parent.mkdir(parents=True)
    for file in (folder / PLAYERS).parent.iterdir():
        shutil.copyfile(file, target / file.relative_to(folder))
    columns = next(csv.reader([header.decode()]))
    filler = next(csv.reader([rows[0].decode()]))
    filler[columns.index("Overall")] = "50"  # or thousands would tie for the best
    with (target / PLAYERS).open("a", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([filler] * (REAL_PLAYERS - len(rows)))
    return target


def measure(name: str, task: Task) -> None:
    cell = Cell(task=task, profile=Profile(name="reference", kind="reference"))
    registry = load_registry()
    language, sandbox = registry.languages["python"], registry.sandboxes["local"]
    with (
        provisioned(cell, run_id=new_run_id(), language=language, sandbox=sandbox) as workspace,
        closing(Boxes(workspace)) as boxes,
    ):
        lay_solution(task, "reference", "python", workspace.path)
        first = best_of(lambda: check(task, workspace, boxes), 1)
        # In turns, so that a busy spell slows both.
        rounds = [
            (
                best_of(lambda: answer_once(boxes.current), 1),
                best_of(lambda: check(task, workspace, boxes), 1),
            )
            for _ in range(4)
        ]
    server, checks = map(min, zip(*rounds, strict=True))
    note = f"{checks:.2f} s and {server:.2f} s; {first:.2f} s the first time, which fills the cache"
    show(f"brazil checks / start and one answer, {name}", checks / server, 4, note=note)


def main() -> None:
    task = replace(load_task("brazil-bench"), repository_folder=chosen_folder())
    folder = material(task)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["RETORT_CACHE"] = f"{scratch}/cache"
        measure("files as given", replace(task, repository_folder=folder))
        if full := with_every_player(folder, Path(scratch) / "full"):
            measure(f"{REAL_PLAYERS:,} players", replace(task, repository_folder=full))


if __name__ == "__main__":
    main()
