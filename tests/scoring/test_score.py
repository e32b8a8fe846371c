import json

import pytest

from pytest_retort.errors import NotMeasured
from pytest_retort.scoring.judge.protocol import Answer, JudgeFailed, Opinion
from pytest_retort.scoring.measures.protocol import Measure
from pytest_retort.values.attempt import Usage
from pytest_retort.values.score import Judgement, Measurement
from tests.support.scoring import (
    ADDS,
    HIDDEN,
    OWN_TEST,
    RIGHT,
    WRONG,
    make_task,
    met,
    outcomes,
    requirements,
    score,
    scored,
    under,
    verdict,
    work_on,
)

pytestmark = pytest.mark.slow

CHECK = """
import pytest
@pytest.mark.parametrize("a", [1, 2])
def test_sum(solution, a):
    result = solution.run(["python", "-c", f"import calc; print(calc.add({a}, 2))"])
    assert result.stdout == f"{a + 2}\\n"
"""
PAID = Judgement(model="judge", usage=Usage(cost_usd=0.25))


class Broken(Measure):
    names = ("size", "depth")

    def measure(self, work):
        raise NotMeasured("no ruler")


class Counts(Measure):
    names = ("files", "ratio")

    def measure(self, work):
        return {"files": len(work.files), "ratio": float("nan")}


def test_a_project_one_folder_down_passes_checks_and_hidden_tests(tmp_path):
    task = make_task(tmp_path, HIDDEN | {"checks/test_sum.py": CHECK})
    work = under("app", RIGHT | OWN_TEST | {"uv.lock": "not\nwritten\n"})
    result = score(task, work, measures=[Broken(), Counts()])
    assert verdict(result).status == "passed"
    assert list(met(result)) == ["test_sum.py::test_sum", "tests/test_hidden.py::test_adds"]
    assert (result.tests.passed, result.tests.coverage, result.lines) == (1, 1, 5)
    assert [file.is_test for file in result.files] == [False, True]
    assert result.measures["size"] == Measurement(reason="no ruler")
    assert (result.measures["files"].value, result.measures["ratio"].value) == (2, None)
    assert "pytest==" in (tmp_path / "run/dependencies.txt").read_text()


def test_with_no_work_each_check_and_hidden_test_is_unmet(tmp_path):
    hidden = {"hidden-tests/test_hidden.py": ADDS + "class TestMore:\n    def test_too(self): ..."}
    result = score(make_task(tmp_path, hidden | {"checks/test_sum.py": CHECK}), {})
    assert met(result) == {
        "test_sum.py::test_sum": False,
        "test_hidden.py::test_adds": False,
        "test_hidden.py::TestMore::test_too": False,
    }
    assert "No module named 'calc'" in result.requirements[1].evidence
    assert not any("pytest_retort" in each.evidence for each in result.requirements)
    assert verdict(result).reason.startswith("it has no tests that ran")


def test_tests_added_to_a_seeds_file_count_unless_they_need_no_source(tmp_path):
    check = "def test_counts(solution):\n    assert False, f'{solution.tests}'"
    old = "import calc\ndef test_old(): assert calc.add(1, 2) == 3\n"
    task = make_task(
        tmp_path, under("seed", RIGHT | {"test_a.py": old}) | {"checks/test_t.py": check}
    )
    more = "def test_new(): assert calc.add(0, 0) == 0\ndef test_hollow(): assert calc\n"
    result = score(task, {"test_a.py": old + more})
    assert "passed=2, failed=0, added=1" in result.requirements[0].evidence
    assert (result.tests.passed, result.seed_tests.passed, result.lines) == (3, 1, 2)


def test_replaced_and_left_out_tests_are_not_held_against_the_work(tmp_path):
    seed = {
        **WRONG,
        "tests/test_hidden.py": ADDS.replace("== 3", "== 2"),
        "tests/test_rest.py": "def test_red(): assert False\ndef test_green(): pass",
    }
    hidden = {"hidden-tests/tests/test_hidden.py": ADDS + "def test_unlisted(): pass"}
    listed = requirements({"id": "R1", "hidden_tests": ["test_adds"]})
    left_out = ["tests/test_rest.py::test_red"]
    task = make_task(tmp_path, under("seed", seed) | hidden | listed, leave_out=left_out)
    result = score(task, RIGHT)
    assert verdict(result).status == "passed"
    assert list(outcomes(result.seed_tests)) == [
        "tests/test_rest.py::test_green",
        "tests/test_hidden.py::test_unlisted",
    ]


def test_only_the_tasks_workdir_is_tested(tmp_path):
    seed = {"pytest.ini": "[pytest]", "conftest.py": "import absent", "test_top.py": ADDS}
    files = under("seed", seed) | {"hidden-tests/client/test_hidden.py": ADDS}
    result = score(make_task(tmp_path, files, workdir="client"), under("client", RIGHT | OWN_TEST))
    assert (verdict(result).status, result.seed_tests) == ("passed", None)


def test_a_hang_fails_within_the_tasks_limit(tmp_path):
    check = {"checks/test_any.py": "def test_any(): pass"}
    task = make_task(tmp_path, check, test_timeout_minutes=0.01)
    result = score(task, {"test_own.py": "import time\ndef test_hangs(): time.sleep(900)"})
    assert verdict(result).reason == "own tests: they did not end within 0.6 s"


def test_the_judge_decides_only_what_has_no_check(tmp_path):
    listed = requirements({"id": "R1", "hidden_tests": ["test_adds"]}, {"id": "R2"})

    def approves(question):
        assert not (question.work.path / "tests/test_hidden.py").exists()
        opinions = {each.id: Opinion(met=True, evidence="fine") for each in question.requirements}
        return Answer(judgement=PAID, opinions=opinions)

    def babbles(question):
        raise JudgeFailed("unreadable", PAID)

    with work_on(make_task(tmp_path, HIDDEN | listed), WRONG | OWN_TEST) as (cell, workspace):
        judged, failed = (scored(cell, workspace, judge=judge) for judge in (approves, babbles))
    assert [(each.met, each.decided_by, each.judge_met) for each in judged.requirements] == [
        (False, "hidden-tests", True),
        (True, "judge", True),
    ]
    assert (verdict(failed).status, failed.judgement) == ("error", PAID)


def test_a_scorers_exception_is_an_error(tmp_path, monkeypatch):
    with work_on(make_task(tmp_path, HIDDEN), RIGHT) as (cell, workspace):
        monkeypatch.setattr(workspace.language, "run_tests", lambda *_: json.loads(""))
        result = scored(cell, workspace)
    assert (verdict(result).status, result.lines) == ("error", 2)
    assert "JSONDecodeError" in (tmp_path / "run/scoring/error.log").read_text()
