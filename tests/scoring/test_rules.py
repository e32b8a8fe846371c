"""The parts of scoring that run no solution."""

from pathlib import PurePosixPath

import pytest

from pytest_retort.authoring.trials import trial_cell
from pytest_retort.errors import BadInput, BenchError
from pytest_retort.scoring.checks_scorer import ChecksScorer
from pytest_retort.scoring.given import Overlay
from pytest_retort.scoring.judge.protocol import Answer, JudgeFailed, merge
from pytest_retort.scoring.requirements import decide, in_words
from pytest_retort.scoring.suites import HiddenFiles
from pytest_retort.scoring.task_check import check_task
from pytest_retort.values.score import CaseResult, Judgement, RequirementResult, Score, SuiteResult
from pytest_retort.values.task import Requirement
from pytest_retort.workspace.prompt import second_try_note
from tests.support.scoring import HIDDEN, make_task, requirements, write_files


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "Nothing can decide whether"),
        (HIDDEN | requirements({"id": "R1"}), r"REQUIREMENTS.json:1: Nothing can decide .* R1"),
        (requirements({"id": "R1", "hidden_tests": ["test_a"]}), "the task has none"),
        (
            HIDDEN | requirements({"id": "R1", "hidden_tests": ["test_hidden.py::test_ads"]}),
            r"REQUIREMENTS.json:1: .*test_ads.*test_adds",
        ),
        ({"checks/helper.py": ""}, "holds no check"),
        ({"checks/test_a.py": "import absent\ndef test_a(): pass"}, "absent"),
    ],
)
def test_a_task_that_cannot_be_scored_is_refused(tmp_path, files, message):
    with pytest.raises(BadInput, match=message):
        check_task(make_task(tmp_path, files), has_judge=False)


def test_the_bench_changes_with_the_hidden_tests_alone(tmp_path):
    def bench(files):
        return ChecksScorer().fingerprint(trial_cell(make_task(tmp_path, files), "python"))

    first = bench(HIDDEN)
    assert bench({"seed/a.py": "", "hidden-tests/__pycache__/a.pyc": ""}) == first
    assert bench({"hidden-tests/test_more.py": ""}) != first


def test_a_listed_test_that_never_ran_is_unmet_unless_there_is_no_such_test():
    requirement = Requirement(id="R1", text="", hidden_tests=("test_a",))
    result = decide(requirement, [], [CaseResult(id="a.py::test_b", outcome="failed")])
    assert (result.met, result.evidence) == (False, "test_a: it did not run")
    with pytest.raises(BenchError, match="R1 lists test_a, which is none"):
        decide(requirement, [], [CaseResult(id="a.py::test_b", outcome="passed")])


def test_a_second_try_is_not_told_the_names_of_checks(tmp_path):
    name = "test_hidden.py::test_one_and_two_give_three"
    unmet = RequirementResult(id=name, text=in_words(name), met=False)
    note = second_try_note(make_task(tmp_path, HIDDEN), Score(requirements=(unmet,)), None)
    assert "1 of 1 hidden checks" in note
    assert "three" not in note


def test_hidden_tests_are_told_apart_in_a_language_that_lists_none():
    own = frozenset({"CalcTest::mine", "CalcTest::adds"})
    files = HiddenFiles(
        listed={"CalcTest.java": ()}, text="void adds()", seed_files=frozenset(), own_ids=own
    )
    ran = [CaseResult(id=name, outcome="passed") for name in (*sorted(own), "New::case 1")]
    found = files.cases(SuiteResult(cases=tuple(ran)))
    assert [case.id for case in found] == ["CalcTest::adds", "New::case 1"]
    [unbuilt] = files.cases(SuiteResult(problem="it did not build"))
    assert (unbuilt.id, unbuilt.outcome) == ("CalcTest.java", "failed")


def test_a_judge_that_leaves_out_a_requirement_has_failed():
    answer = Answer(judgement=Judgement(model="judge"), opinions={})
    with pytest.raises(JudgeFailed, match="no verdict on R1") as raised:
        merge([Requirement(id="R1", text="")], [], answer)
    assert raised.value.judgement is answer.judgement


def test_an_overlay_never_writes_through_a_link(tmp_path):
    source = write_files(tmp_path / "hidden", {"tests/test_a.py": "hidden"})
    outside = write_files(tmp_path / "outside", {"test_a.py": "the user's"})
    work = write_files(tmp_path / "work", {"calc.py": ""})
    (work / "tests").symlink_to(outside)
    with Overlay(work, tmp_path / "backup") as overlay:
        overlay.put(PurePosixPath("tests/test_a.py"), source)
        assert (work / "tests/test_a.py").read_text() == "hidden"
    assert (outside / "test_a.py").read_text() == "the user's"
    assert (work / "tests").readlink() == outside
