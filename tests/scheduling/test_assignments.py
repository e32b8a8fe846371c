"""A worker that is promised a cell gets one."""

from pathlib import Path

from pytest_retort import Cell, Profile, Task
from pytest_retort.scheduling.assignments import Assignments
from pytest_retort.scheduling.state import CellState, Order, Outcome

CELL = Cell(task=Task(name="t", prompt="", folder=Path()), profile=Profile(name="x", kind="noop"))


def two_running_and(idle):
    states = [CellState(name=str(number), cell=CELL) for number in range(2 + idle)]
    assignments = Assignments(states)
    for worker, state in zip("ab", states, strict=False):
        assignments.take(worker, state, Order(action="launch"))
    return assignments, states


def test_the_last_cell_is_promised_once_and_again_if_that_worker_dies():
    assignments, states = two_running_and(idle=1)
    states[0].outcome = states[1].outcome = Outcome(status="passed")
    assert assignments.promise("a") and not assignments.promise("b")
    assignments.dismiss("a")
    assert not assignments.promise("a") and assignments.promise("b")


def test_a_cell_that_goes_again_leaves_the_idle_one_to_another_worker():
    assignments, states = two_running_and(idle=1)
    states[1].outcome = Outcome(status="passed")
    assert assignments.promise("a") and assignments.promise("b") and not assignments.promise("c")
