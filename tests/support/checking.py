"""Run real checks against a few files in a real box, with no language and no agent."""

import sys
import textwrap
from contextlib import closing
from pathlib import Path

from pytest_retort.languages.python import Python
from pytest_retort.scoring.checks.run import Boxes, loading_checks, run_checks
from pytest_retort.scoring.checks.values import OwnTests, Timeouts
from pytest_retort.values.task import Task
from pytest_retort.workspace.layout import Workspace
from tests.support.boxes import SANDBOXES, box_spec, write

PYTHON = Path(sys.executable).resolve()
RUN_MAIN = f'exec {PYTHON} -I -S main.py "$@"'


def task_with(folder, checks):
    """`checks` is the text of test_it.py, or several files by name."""
    files = checks if isinstance(checks, dict) else {"test_it.py": checks}
    for name, text in files.items():
        write(folder / "task" / "checks" / name, textwrap.dedent(text))
    return Task(name="t", prompt="", folder=folder / "task", checks_folder=folder / "task/checks")


def check(folder, checks, work=None, *, tests=lambda: OwnTests(3, 1, 2), **limits):
    spec = box_spec(folder / "cell")
    for path in (spec.cwd, spec.home, spec.tmp):
        path.mkdir(parents=True)
    for name, text in (work or {}).items():
        write(spec.cwd / name, textwrap.dedent(text))
    workspace = Workspace(
        path=spec.cwd,
        prompt="",
        port=0,
        baseline=folder / "baseline",
        language=Python(),
        sandbox=SANDBOXES["local"],
        spec=spec,
        cache=folder / "cache",
    )
    task, log = task_with(folder, checks), folder / "checks.log"
    with loading_checks(task, workspace, log) as child, closing(Boxes(workspace)) as boxes:
        return run_checks(
            child, task, workspace, boxes, project=spec.cwd, tests=tests, limits=Timeouts(**limits)
        )


def evidence(result):
    """By check's name; empty for one that passed."""
    assert all(case.passed != bool(case.evidence) for case in result.cases)
    return {case.id.partition("::test_")[2]: case.evidence for case in result.cases}
