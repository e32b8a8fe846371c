import pytest

from pytest_retort.values.attempt import Attempt, Ending
from pytest_retort.values.score import CaseResult, SuiteResult
from pytest_retort.values.verdict import decide
from tests.support.runs import make_score


def suite(*outcomes, **fields):
    return SuiteResult(cases=tuple(CaseResult(id=o, outcome=o) for o in outcomes), **fields)


@pytest.mark.parametrize(
    ("score", "status"),
    [
        (make_score(), "passed"),
        (make_score(tests=suite("passed", coverage=0.0)), "passed"),
        (make_score(tests=suite(), tests_required=False), "passed"),
        (make_score(met=False), "failed"),
        (make_score(tests=suite()), "failed"),
        (make_score(tests=suite("skipped")), "failed"),
        (make_score(tests=suite("passed", "failed"), tests_required=False), "failed"),
        (make_score(tests=suite("passed", problem="did not build")), "failed"),
        (make_score(seed_tests=suite("failed")), "failed"),
        (make_score(met=False, error="the scorer broke"), "error"),
        (None, "unscored"),
    ],
)
def test_an_agent_that_ended_by_itself_is_judged_on_its_work(score, status):
    assert decide(Attempt(exit_code=1), score).status == status


@pytest.mark.parametrize(
    ("endings", "status"),
    [
        ("time_limit stall_limit turn_limit cost_limit context_full", "failed"),
        ("rate_limit outage quota login unknown_model broken", "error"),
        ("interrupted", "interrupted"),
        ("capped", "capped"),
    ],
)
def test_any_other_ending_decides_whatever_the_work(endings, status):
    for ending in endings.split():
        assert decide(Attempt(ending=Ending(ending)), make_score()).status == status
