from dataclasses import replace

from pytest_retort.scheduling.budget import Budget
from tests.support.runs import make_run


def test_a_run_of_unknown_cost_that_is_judged_again_counts_each_judging_once():
    run = make_run(cost_usd=None, judge_cost_usd=1)
    budget = Budget(10, [run])
    budget.settle(replace(run, judge_cost_usd=3))
    assert budget.spent_usd == 3
