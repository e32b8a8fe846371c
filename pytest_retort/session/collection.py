"""A matrix file as a test module: one function a task, parametrised by its cells."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from pytest_retort.session.experiment import Experiment
from pytest_retort.session.runner import assert_verdict
from pytest_retort.session.selection import Selection, SelectionRequest, marker_arguments
from pytest_retort.values.cell import Cell
from pytest_retort.values.names import cell_id, escape


class MatrixFile(pytest.Module):
    cells: Iterable[Cell]

    def collect(self) -> Iterator[pytest.Item | pytest.Collector]:
        self.obj = ModuleType(self.path.stem)
        by_task: dict[str, list[Cell]] = defaultdict(list)
        for cell in self.cells:
            by_task[escape(cell.task.name)].append(cell)
        for name, cells in by_task.items():
            function = _test_function(cells)
            setattr(self.obj, name, function)
            yield from self.ihook.pytest_pycollect_makeitem(collector=self, name=name, obj=function)


class Collection:
    def __init__(self, experiment: Experiment, request: SelectionRequest) -> None:
        self._experiment = experiment
        self.selection = Selection(experiment, request)

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_file(
        self, file_path: Path, parent: pytest.Collector
    ) -> Generator[None, list[pytest.Collector], list[pytest.Collector]]:
        """No other plugin gets a file: only the matrix is collected."""
        yield
        experiment = self._experiment
        if file_path != experiment.settings.matrix:
            return []
        file = MatrixFile.from_parent(parent, path=file_path, nodeid=experiment.file_id)
        file.cells = experiment.matrix.cells
        if parent.config.pluginmanager.has_plugin("timeout"):
            # A project's test timeout would kill paid runs; cells have limits of their own.
            file.add_marker(pytest.mark.timeout(0))
        return [file]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        if len(items) > len(self._experiment.cells):
            task = Counter(item.name.partition("[")[0] for item in items).most_common(1)[0][0]
            raise pytest.UsageError(
                f"A plugin or a parametrised fixture multiplies the cells of {task}, and each copy "
                "would be paid for. Turn it off, and use --retort-replicates or a factor."
            )
        wanted = self.selection.names
        if deselected := [item for item in items if item.name not in wanted]:
            config.hook.pytest_deselected(items=deselected)
            items[:] = [item for item in items if item.name in wanted]
        for item in items:
            item.location = (self._experiment.file_id, 0, item.name)


def _test_function(cells: list[Cell]) -> Callable[..., None]:
    def test_cell(request: pytest.FixtureRequest) -> None:
        assert_verdict(request.node)

    parameters = [
        pytest.param(cell, id=cell_id(cell), marks=pytest.mark.retort(**marker_arguments(cell)))
        for cell in cells
    ]
    function: Any = pytest.mark.parametrize("retort_cell", parameters, indirect=True)(test_cell)
    function.__test__ = True
    return pytest.mark.usefixtures("retort_cell", "_retort_record")(function)  # type: ignore[no-any-return]
