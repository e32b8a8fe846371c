"""One fixture a step. A `conftest.py` may use or override each."""

from __future__ import annotations

from collections.abc import Iterator

import pytest

from pytest_retort.session.launching import launcher_of
from pytest_retort.values.attempt import Attempt
from pytest_retort.values.cell import Cell
from pytest_retort.values.score import Score
from pytest_retort.workspace.layout import Workspace


@pytest.fixture
def retort_cell(request: pytest.FixtureRequest) -> Cell:
    """The task, stack and replicate; on a retry or second try, `earlier` is the run before."""
    return launcher_of(request.node).cell


@pytest.fixture
def retort_workspace(request: pytest.FixtureRequest, retort_cell: Cell) -> Iterator[Workspace]:
    """The provisioned workspace, before the agent has seen it."""
    with launcher_of(request.node).workspace(retort_cell) as workspace:
        yield workspace


@pytest.fixture
def retort_attempt(
    request: pytest.FixtureRequest, retort_cell: Cell, retort_workspace: Workspace
) -> Attempt:
    """Runs the agent, which is what costs money, and archives its work."""
    return launcher_of(request.node).attempt(retort_cell, retort_workspace)


@pytest.fixture
def retort_score(
    request: pytest.FixtureRequest,
    retort_cell: Cell,
    retort_workspace: Workspace,
    retort_attempt: Attempt,
) -> Score:
    """The work's own tests, the hidden checks, the judge and the measures."""
    return launcher_of(request.node).score(retort_cell, retort_workspace, retort_attempt)
