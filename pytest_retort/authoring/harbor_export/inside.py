"""What runs in an exported task's container: `prepare` in its build, `verify` as its verifier."""

from __future__ import annotations

import json
import os
import pickle
import shlex
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from pytest_retort.authoring.harbor_export.packing import unpack_task
from pytest_retort.authoring.trials import trial_cell
from pytest_retort.authoring.verify import failures
from pytest_retort.errors import RetortError
from pytest_retort.launch import scoring
from pytest_retort.launch.context import RunContext
from pytest_retort.launch.record import archive
from pytest_retort.launch.steps import provision
from pytest_retort.running.registry import load_registry
from pytest_retort.scoring.checks_scorer import ChecksScorer
from pytest_retort.store.folder import new_run_id
from pytest_retort.values.attempt import Attempt
from pytest_retort.values.cell import Cell
from pytest_retort.values.run import Launch
from pytest_retort.values.score import Score
from pytest_retort.workspace.layout import Workspace

RUN_ID = "task"  # the workspace's folder in the root
VARIABLES = "variables.sh"  # in the root; BASH_ENV names it
WORKSPACE = "workspace.pickle"
EXIT_BROKEN = 3


def prepare(packed: Path, root: Path) -> None:
    """Leaves the workspace as our own agents get it, and its variables for Harbor's."""
    cell, context = _set_up(packed, root)
    with provision(cell, context, RUN_ID, keep=True) as workspace:
        env, path = workspace.spec.env, "".join(f"{each}:" for each in workspace.spec.path)
    lines = [f"export {name}={shlex.quote(value)}" for name, value in env.items()]
    lines += [f'export PATH={shlex.quote(path)}"$PATH"', "unset BASH_ENV"]
    (root / VARIABLES).write_text("".join(f"{line}\n" for line in lines))
    (root / WORKSPACE).write_bytes(pickle.dumps(workspace))


def verify(packed: Path, root: Path, logs: Path) -> int:
    """Scores the work where it lies, as a run of ours does. A harness fault gives no reward."""
    workspace: Workspace = pickle.loads((root / WORKSPACE).read_bytes())
    _forget_variables(workspace, root)
    cell, context = _set_up(packed, root)
    with tempfile.TemporaryDirectory() as results:
        context = replace(context, results_dir=Path(results))
        folder = context.folder(new_run_id())
        folder.write_launch(Launch(id=RUN_ID, experiment="", session="", task=cell.task.name))
        archive(cell, workspace.path, workspace.baseline, folder.path, context)
        score = scoring.score(cell, workspace, Attempt(), context, folder.path)
    if score.error:
        print(f"The work could not be scored: {score.error}")
        return EXIT_BROKEN
    _write_result(score, logs)
    return 0


def _set_up(packed: Path, root: Path) -> tuple[Cell, RunContext]:
    task = replace(unpack_task(packed), network=None)
    registry = replace(load_registry(), scorer=ChecksScorer(measures=()))
    cell = trial_cell(task, task.languages[0], "local")
    return cell, RunContext(registry=registry, results_dir=root / "results", workspace_root=root)


def _forget_variables(workspace: Workspace, root: Path) -> None:
    """Harbor's shell has them. A second scoring must get its own toolchain folder."""
    for name in workspace.spec.env:
        os.environ.pop(name, None)
    folders = [each for each in os.get_exec_path() if not Path(each).is_relative_to(root)]
    os.environ["PATH"] = os.pathsep.join(folders)


def _write_result(score: Score, logs: Path) -> None:
    failed = failures(score)
    names = dict.fromkeys([*(result.id for result in score.requirements), *failed])
    tests = [
        {
            "name": name,
            "status": "failed" if name in failed else "passed",
            "duration": 0,
            "message": failed.get(name, ""),
        }
        for name in names
    ]
    for test in tests:
        print(f"{test['status']}: {test['name']}")
    counts = {"tests": len(tests), "passed": len(tests) - len(failed), "failed": len(failed)}
    report = {"results": {"tool": {"name": "pytest-retort"}, "summary": counts, "tests": tests}}
    (logs / "ctrf.json").write_text(json.dumps(report, indent=1))
    (logs / "reward.txt").write_text("0\n" if failed else "1\n")


def main(action: str, *folders: str) -> int:
    try:
        if action == "verify":
            return verify(*map(Path, folders))
        prepare(*map(Path, folders))
    except RetortError as error:
        print(error, file=sys.stderr)
        return EXIT_BROKEN
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
