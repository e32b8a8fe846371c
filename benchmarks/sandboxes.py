"""What each sandbox adds to one rest-api-crud Python cell with the reference agent.

With the tests' private Docker engine: scripts/docker-engine run python benchmarks/sandboxes.py
"""

from __future__ import annotations

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from ratios import best_of, show

sys.path.insert(0, str(Path(__file__).parents[1]))

from pytest_retort.running.registry import Registry, load_registry
from pytest_retort.task.load import load_task
from pytest_retort.values.cell import Cell, Profile, SandboxSettings
from tests.support.once import run_once

ROUNDS = 4
GOALS = {"bubblewrap": 1.2, "docker": 2.5}
WHEELS = Path(__file__).parents[1] / ".tools" / "docker" / "wheels"


def run_cell(sandbox: SandboxSettings, results: Path, registry: Registry) -> None:
    profile = Profile(name="reference", kind="reference")
    cell = Cell(task=load_task("rest-api-crud"), profile=profile, sandbox=sandbox)
    launch, score = run_once(cell, results, registry)
    if score is None or score.error or score.requirement_coverage != 1:
        raise SystemExit(f"the cell did not pass in {sandbox.name}: {score or launch}")


def main() -> None:
    registry = load_registry()
    sandboxes = [SandboxSettings(name="local"), SandboxSettings(name="bubblewrap")]
    if engine := os.environ.get("RETORT_TEST_DOCKER_HOST"):
        os.environ.update(DOCKER_HOST=engine, PIP_NO_INDEX="1", PIP_FIND_LINKS=str(WHEELS))
        sandboxes.append(SandboxSettings(name="docker", image="retort-test:latest"))
    else:
        print("docker: not measured. Run this through `scripts/docker-engine run`.")

    times: dict[str, list[float]] = {sandbox.name: [] for sandbox in sandboxes}
    with tempfile.TemporaryDirectory() as results:
        # In turns, so that a slow minute hits all alike. The first round warms the caches.
        for _ in range(1 + ROUNDS):
            for sandbox in sandboxes:
                cell = partial(run_cell, sandbox, Path(results), registry)
                times[sandbox.name].append(best_of(cell, 1))
    best = {name: min(seconds[1:]) for name, seconds in times.items()}
    local = best.pop("local")
    for name, seconds in best.items():
        note = f"{seconds:.2f} s against {local:.2f} s"
        show(f"a cell in {name} ÷ in local", seconds / local, GOALS[name], note=note)


if __name__ == "__main__":
    main()
