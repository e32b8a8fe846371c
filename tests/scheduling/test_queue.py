from pathlib import Path

import pytest

from pytest_retort.planning.forecast.cells import Forecast
from pytest_retort.scheduling.queue import FullGrid
from pytest_retort.scheduling.state import CellState
from pytest_retort.values.cell import Cell, Profile
from pytest_retort.values.task import Task
from tests.support.runs import make_run

SECONDS = {"a": 10, "b": 300, "c": 60}


def states():
    task, profile = Task(name="books", prompt="", folder=Path()), Profile(name="x", kind="noop")
    return [
        CellState(
            name=f"{model}{n}", cell=Cell(task=task, profile=profile, model=model, replicate=n)
        )
        for model in SECONDS
        for n in (1, 2)
    ]


def run_of(model):
    levels = {"agent": "x", "model": model, "prompt": "none", "tooling": "none"}
    return make_run(**levels, duration_seconds=SECONDS[model], cost_usd=1)


@pytest.mark.parametrize(
    ("history", "workers", "left_usd", "order"),
    [
        ("abc", 2, 100, "b1 b2 c1 c2 a1 a2"),
        ("abc", 1, 100, "a1 b1 c1 a2 b2 c2"),
        ("abc", 2, 4, "a1 b1 c1 a2 b2 c2"),
        ("", 2, 100, "a1 b1 c1 a2 b2 c2"),
    ],
    ids=["longest first", "one worker", "the budget will not last", "no history"],
)
def test_order(history, workers, left_usd, order):
    queue = FullGrid(states(), Forecast(map(run_of, history)), workers=workers, left_usd=left_usd)
    assert " ".join(state.name for state in queue) == order


def test_the_first_replicates_order_the_second():
    forecast, taken = Forecast([]), []
    queue = FullGrid(states(), forecast, workers=2, left_usd=100)
    while queue:
        state = next(iter(queue))
        queue.remove(state)
        forecast.observe(run_of(state.cell.model))
        taken.append(state.name)
    assert " ".join(taken) == "a1 b1 c1 b2 c2 a2"
