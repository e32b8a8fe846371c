"""A solution that its task declares wrong must fail, and only by our verdict."""

import pytest

from pytest_retort import CellFailed


def pytest_collection_modifyitems(items):
    for item in items:
        if not item.get_closest_marker("retort"):
            continue
        cell = item.callspec.params["retort_cell"]
        solution = cell.task.solutions.get(cell.profile.options.get("solution"))
        if solution and solution.fails:
            mark = pytest.mark.xfail(reason=solution.description, raises=CellFailed, strict=True)
            item.add_marker(mark)
