"""One fixture a step. A `conftest.py` may use or override each that starts with `retort_`."""

from __future__ import annotations

from collections.abc import Iterator

import pytest

from pytest_retort.errors import BenchError
from pytest_retort.launch import record, scoring, steps
from pytest_retort.launch.context import RunContext
from pytest_retort.launch.journal import Journal
from pytest_retort.values.attempt import Attempt
from pytest_retort.values.cell import Cell
from pytest_retort.values.score import Score
from pytest_retort.workspace.layout import Workspace

CONTEXT = pytest.StashKey[RunContext]()  # of the config
JOURNAL = pytest.StashKey[Journal]()  # of an item, while its launch is ordered


@pytest.fixture
def _retort_context(pytestconfig: pytest.Config) -> RunContext:
    return pytestconfig.stash[CONTEXT]


@pytest.fixture
def _retort_journal(request: pytest.FixtureRequest) -> Journal:
    if JOURNAL not in request.node.stash:
        raise BenchError("The retort fixtures serve only the cells of a --retort-matrix.")
    journal: Journal = request.node.stash[JOURNAL]
    return journal


@pytest.fixture
def retort_cell(_retort_journal: Journal) -> Cell:
    """The task, stack and replicate; on a retry or second try, `earlier` is the run before."""
    return _retort_journal.request.cell


@pytest.fixture
def retort_workspace(
    retort_cell: Cell, _retort_context: RunContext, _retort_journal: Journal
) -> Iterator[Workspace]:
    """The provisioned workspace, before the agent has seen it."""
    with steps.provision_for_agent(retort_cell, _retort_context, _retort_journal) as workspace:
        yield workspace


@pytest.fixture
def retort_attempt(
    retort_cell: Cell,
    retort_workspace: Workspace,
    _retort_context: RunContext,
    _retort_journal: Journal,
) -> Attempt:
    """Runs the agent, which is what costs money."""
    return steps.run_agent(retort_cell, retort_workspace, _retort_context, _retort_journal)


@pytest.fixture
def _retort_archive(
    retort_cell: Cell,
    retort_workspace: Workspace,
    retort_attempt: Attempt,
    _retort_context: RunContext,
    _retort_journal: Journal,
) -> None:
    """Apart from `retort_attempt`, so that it keeps what an override of that returned."""
    record.record_work(
        retort_cell, retort_workspace, retort_attempt, _retort_context, _retort_journal
    )


@pytest.fixture
def retort_score(
    retort_cell: Cell,
    retort_workspace: Workspace,
    retort_attempt: Attempt,
    _retort_archive: None,
    _retort_context: RunContext,
    _retort_journal: Journal,
) -> Score:
    """The work's own tests, the hidden checks, the judge and the measures."""
    folder = _retort_journal.folder.path
    score = scoring.score(retort_cell, retort_workspace, retort_attempt, _retort_context, folder)
    _retort_journal.draft_score = score
    return score


@pytest.fixture
def _retort_record(
    retort_cell: Cell,
    _retort_archive: None,
    retort_score: Score,
    _retort_context: RunContext,
    _retort_journal: Journal,
) -> None:
    with _retort_journal.listener.shield():
        record.record_score(retort_cell, retort_score, _retort_context, _retort_journal)
