"""One whole cell, with no pytest and no controller."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path

from pytest_retort.launch import record, scoring, steps
from pytest_retort.launch.context import RunContext
from pytest_retort.launch.journal import Journal, LaunchRequest
from pytest_retort.running.registry import Registry, load_registry
from pytest_retort.store.folder import new_run_id
from pytest_retort.values.cell import Cell
from pytest_retort.values.run import Launch
from pytest_retort.values.score import Score


def run_once(
    cell: Cell, results_dir: Path, registry: Registry | None = None
) -> tuple[Launch, Score | None]:
    """Leaves a run folder, but no row. A harness fault is in the result, not raised."""
    run_id = new_run_id()
    context = RunContext(
        registry=registry or load_registry(), results_dir=results_dir.absolute(), session=run_id
    )
    journal = Journal(LaunchRequest(cell=cell, run_id=run_id), context)
    with ExitStack() as stack:
        stack.callback(journal.close)
        try:
            workspace = stack.enter_context(steps.provision_for_agent(cell, context, journal))
            attempt = steps.run_agent(cell, workspace, context, journal)
            record.record_work(cell, workspace, attempt, context, journal)
            score = scoring.score(cell, workspace, attempt, context, journal.folder.path)
            record.record_score(cell, score, context, journal)
        except Exception as error:
            record.record_error(error, context, journal)
    scores = journal.folder.scores()
    return journal.launch, scores[-1] if scores else None
