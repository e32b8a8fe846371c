"""The matrix and its surroundings, as controller and workers each load them."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pytest_retort.errors import RetortError
from pytest_retort.launch.context import RunContext
from pytest_retort.matrix.load import load_matrix
from pytest_retort.matrix.value import Matrix
from pytest_retort.running.registry import load_registry
from pytest_retort.session.settings import Settings
from pytest_retort.values.cell import Cell
from pytest_retort.values.names import cell_name
from pytest_retort.workspace.sources import holds_answers

if TYPE_CHECKING:
    from pytest_retort.planning.design.choice import Design

MANY_FOLDERS = 20
REMOTE_RESULTS = "RETORT_REMOTE_RESULTS"  # on a remote worker: where folders wait to be sent


@dataclass(frozen=True, kw_only=True)
class Experiment:
    settings: Settings
    matrix: Matrix
    context: RunContext
    file_id: str  # the node id of the matrix file
    design: Design | None = None  # on the controller, which chooses it

    @cached_property
    def cells(self) -> dict[str, Cell]:
        """By the part of the node id after the file."""
        return {cell_name(cell): cell for cell in self.matrix.cells}

    def node_id(self, name: str) -> str:
        return f"{self.file_id}::{name}"

    def name_of(self, node_id: str) -> str:
        return node_id.rpartition("::")[2]


@contextmanager
def usage_errors() -> Iterator[None]:
    try:
        yield
    except RetortError as error:
        raise pytest.UsageError(str(error)) from None


def load_experiment(config: pytest.Config, settings: Settings, session: str) -> Experiment:
    registry = load_registry(config.pluginmanager)
    matrix = load_matrix(
        settings.matrix,
        registry.known_names(),
        experiment=settings.experiment,
        replicates=settings.replicates,
        sandbox=settings.sandbox,
        network=settings.network,
        sources=settings.sources,
        design=settings.design,
    )
    context = RunContext(
        registry=registry,
        results_dir=Path(os.environ.get(REMOTE_RESULTS, settings.results_dir)),
        session=session,
        workspace_root=matrix.workspace_root,
        keep_workspaces=settings.keep_workspaces,
        hidden=_hidden_folders(matrix, config.rootpath),
        raced=settings.race is not None,
    )
    path, root = settings.matrix, config.rootpath
    file_id = path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name
    return Experiment(settings=settings, matrix=matrix, context=context, file_id=file_id)


def _hidden_folders(matrix: Matrix, project: Path) -> tuple[Path, ...]:
    """A suite is hidden whole: a task that is left out may hold the answer to one that runs."""
    suites = [folder for suite in matrix.suites for folder in _few(suite.folders)]
    whole = [own for own in (project, matrix.path.parent, *suites) if len(own.parts) > 2]
    covered = set(whole).intersection(suites)
    tasks = {cell.task.name: cell.task for cell in matrix.cells}.values()
    answers = dict.fromkeys(folder for task in tasks for folder in holds_answers(task))
    return tuple(dict.fromkeys([*(f for f in answers if covered.isdisjoint(f.parents)), *whole]))


def _few(folders: Sequence[Path]) -> Sequence[Path]:
    """Each box hides each folder anew, so many that lie side by side give way to their parent."""
    parents = list(dict.fromkeys(folder.parent for folder in folders))
    is_worth_it = len(folders) > MANY_FOLDERS and all(len(each.parts) > 2 for each in parents)
    return parents if is_worth_it else folders
