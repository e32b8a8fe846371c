"""One whole cell, with no pytest and no controller."""

from __future__ import annotations

from pathlib import Path

from pytest_retort.launch.context import RunContext
from pytest_retort.launch.steps import Launcher
from pytest_retort.running.registry import Registry, load_registry
from pytest_retort.store.folder import new_run_id
from pytest_retort.values.cell import Cell
from pytest_retort.values.run import Launch
from pytest_retort.values.score import Score


def run_once(
    cell: Cell, results_dir: Path, registry: Registry | None = None
) -> tuple[Launch, Score | None]:
    """Leaves a run folder, but no row. A fault of the bench is in the result, not raised."""
    run_id = new_run_id()
    context = RunContext(
        registry=registry or load_registry(), results_dir=results_dir.absolute(), session=run_id
    )
    launcher = Launcher(cell, run_id, context)
    try:
        with launcher.workspace(cell) as workspace:
            attempt = launcher.attempt(cell, workspace)
            launcher.conclude(workspace, attempt, launcher.score(cell, workspace, attempt))
    except Exception as error:
        launcher.conclude_broken(error)
    finally:
        launcher.journal.close()
    scores = launcher.journal.folder.scores()
    return launcher.journal.launch, scores[-1] if scores else None
