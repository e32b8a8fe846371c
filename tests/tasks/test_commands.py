"""`retort tasks list`, `show`, `new` and `verify`."""

import json

import pytest

from pytest_retort.authoring.verify import Trial
from pytest_retort.values.score import RequirementResult, Score
from pytest_retort.values.task import Solution
from tests.support.scoring import ADDS, HIDDEN, RIGHT, make_task, retort, under


def test_list_and_show(capsys):
    _, listed = retort(capsys, "tasks", "list", "--format", "json")
    assert "py-catalog-reservations" in [task["name"] for task in json.loads(listed)["tasks"]]
    _, shown = retort(capsys, "tasks", "show", "py-catalog-reservations")
    assert all(part in shown for part in ("cancel_reservation(", "R11", "weakens-seed-tests"))


@pytest.mark.slow
def test_a_new_task_verifies_as_it_is(tmp_path, capsys):
    folder = tmp_path / "my task"
    assert retort(capsys, "tasks", "new", folder)[0] == 0
    code, output = retort(capsys, "tasks", "verify", folder, "--repeat", 1, "--jobs", 2)
    assert (code, output.splitlines()[-1]) == (0, "my task is verified."), output
    assert "No wrong solution" not in output


def test_new_never_overwrites(tmp_path, capsys):
    (tmp_path / "task.yaml").write_text("mine")
    assert retort(capsys, "tasks", "new", tmp_path)[0] == 4
    assert (tmp_path / "task.yaml").read_text() == "mine"


@pytest.mark.slow
def test_a_check_that_breaks_on_the_reference_is_the_tasks_fault(tmp_path, capsys):
    files = {
        "hidden-tests/test_a.py": ADDS.replace("3", "4"),
        **under("solutions/reference/python", RIGHT),
    }
    task = make_task(tmp_path, files, own_tests="optional")
    code, output = retort(capsys, "tasks", "verify", task.folder, "--repeat", 1)
    assert code == 1
    assert "reference is a right solution and fails test_a.py::test_adds" in output
    assert "task's fault" in output and "assert 3 == 4" in output
    assert "No wrong solution fails: test_a.py::test_adds" in output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "has no right solution"),
        (["--language", "pyhton"], "'python'"),
        (["--sandbox", "dokcer"], "'docker'"),
        (["--source", "other=."], "other"),
        (["--source", "adding=."], "takes nothing"),
        (["--judge", "a-model-of-nobody"], "how to reach the judge"),
    ],
)
def test_verify_refuses_bad_input(tmp_path, capsys, words, message):
    code, output = retort(capsys, "tasks", "verify", make_task(tmp_path, HIDDEN).folder, *words)
    assert code == 4 and message in output, output


@pytest.mark.parametrize(
    ("solution", "verdicts", "fault"),
    [
        (None, [True], "noop passes"),
        (Solution(name="wrong", fails=("R1",)), [True], "should fail R1"),
        (Solution(name="right"), [True, False], "varies on R1"),
    ],
)
def test_faults_of_a_trial(solution, verdicts, fault):
    results = [RequirementResult(id="R1", text="", met=met) for met in verdicts]
    scores = tuple(Score(tests_required=False, requirements=(each,)) for each in results)
    [found] = Trial(solution=solution, language="python", scores=scores).faults()
    assert fault in found


def test_fails_may_name_a_test_by_its_bare_name():
    unmet = RequirementResult(id="tests/test_a.py::test_adds", text="", met=False)
    scores = (Score(tests_required=False, requirements=(unmet,)),)
    trial = Trial(solution=Solution(name="w", fails=("test_adds",)), language="go", scores=scores)
    assert (trial.declared, list(trial.faults())) == ([unmet.id], [])
