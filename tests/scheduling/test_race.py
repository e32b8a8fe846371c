import random
from dataclasses import replace

import pytest

from benchmarks.support.racing import land, make_cell, race_on_cost
from pytest_retort.planning.forecast.cells import Forecast
from pytest_retort.planning.race.goal import Goal
from pytest_retort.scheduling.race import Race
from pytest_retort.scheduling.race_summary import result_lines
from pytest_retort.scheduling.state import CellState, Order
from pytest_retort.values.attempt import Price, Usage

FAILS = -1  # times a cost: the run spends it and fails


def race(**costs):
    """Each stack's replicates, as costs. Gives the launches and the summary."""

    def play(cell):
        cost = costs[cell.factors["mood"]][cell.replicate - 1]
        return cost and abs(cost), cost is None or cost >= 0

    cells = [make_cell(mood=m, replicate=n + 1) for m in costs for n in range(len(costs[m]))]
    done, runs = race_on_cost(cells, play)
    words = {"passed": "", "failed": "!", "capped": "^"}
    launches = " ".join(f"{r.factors['mood']}{r.replicate}{words[r.status]}" for r in runs)
    return launches, "\n".join(result_lines(done))


def states(factor, levels, replicates=1):
    return {
        f"{level}{n}": CellState(name=f"{level}{n}", cell=make_cell(replicate=n, **{factor: level}))
        for level in levels
        for n in range(1, replicates + 1)
    }


def may_start(queue):
    return [state.name for state in queue if not state.order and not state.outcome]


def finish(queue, state, status, cost):
    land(state, status, cost)
    state.order = None
    if not queue.settle(state):
        state.outcome = status
        queue.remove(state)


def test_dear_stacks_are_capped_or_beaten_and_close_ones_go_on():
    launches, summary = race(a=[1, 1, 1], b=[1.1] * 3, c=[2.5] * 3, d=[9] * 3)
    assert launches == "a1 b1 c1 d1^ a2 b2 a3 b3"
    assert "the winner is mood=a (3 of 3 passed, $1.00 a pass)" in summary
    assert "Cannot be told from it: mood=b (3 of 3 passed, $1.10 a pass)." in summary
    assert "1 clearly beaten and 1 capped" in summary
    assert "spent $11.80" in summary and "put it at $22.80" in summary


def test_capped_stacks_come_back_when_the_stack_that_set_the_cap_fails():
    launches, summary = race(a=[1, FAILS, FAILS, FAILS, FAILS], b=[4] * 5)
    assert launches == "a1 b1^ a2! a3! a4! a5! b1 b2 b3 b4 b5"
    assert "the winner is mood=b" in summary


def test_a_late_failure_brings_them_back_too_but_only_once():
    assert race(a=[1, 1, 1, FAILS], b=[9] * 4)[0] == "a1 b1^ a2 a3 a4! b1^"


def test_noise_in_the_leaders_cost_buys_no_capped_run_again():
    assert race(a=[1, 1.3, 1.3], b=[9] * 3)[0] == "a1 b1^ a2 a3"


@pytest.mark.parametrize("lucky", [0.5, 0.3], ids=["beaten", "capped"])
def test_one_lucky_run_does_not_knock_out_the_best(lucky):
    assert "the winner is mood=b (3 of 3" in race(a=[lucky, 1.4, 1.4], b=[1, 1, 1])[1]


def test_one_failure_does_not_knock_out_the_best():
    assert "the winner is mood=a (3 of 4" in race(a=[FAILS, 1, 1, 1], b=[2] * 4)[1]


def test_with_no_pass_there_is_no_winner():
    launches, summary = race(a=[FAILS] * 5, b=[2 * FAILS] * 5)
    assert launches == "a1! b1! a2! b2! a3! b3!"
    assert "no stack passed, so there is no winner" in summary


def test_an_unreliable_stack_neither_caps_nor_wins():
    launches, summary = race(a=[0.1, *[0.1 * FAILS] * 7], b=[5] * 8)
    assert "a6!" in launches and "a7" not in launches
    assert "the winner is mood=b" in summary and "1 unreliable" in summary


def test_of_free_stacks_the_more_reliable_wins():
    def play(cell):
        return 0, (cell.factors["mood"], cell.replicate) != ("a", 2)

    cells = [make_cell(mood=mood, replicate=n) for mood in "ab" for n in (1, 2)]
    done, runs = race_on_cost(cells, play)
    assert len(runs) == 4 and "the winner is mood=b" in next(result_lines(done))


def test_after_a_free_pass_any_spend_is_too_much():
    cells = states("mood", "ab")
    queue = Race(list(cells.values()), Goal("cost"), Forecast([]))
    finish(queue, cells["a1"], "passed", 0)
    assert not queue.stop_for(cells["b1"], Usage(cost_usd=0), 60)
    assert queue.stop_for(cells["b1"], Usage(cost_usd=0.001), 60)


def test_a_priced_model_is_not_started_once_a_free_stack_has_passed():
    cells = [make_cell(model="claude-opus-5"), make_cell(model="local")]
    cells[1] = replace(cells[1], prices={"local": Price(free=True)})
    _, runs = race_on_cost(cells, lambda cell: (0, True))
    assert [run.model for run in runs] == ["local"]


def test_an_unknown_cost_is_not_a_low_one():
    launches, summary = race(a=[None] * 4)
    assert launches == "a1 a2"
    assert "no stack that passed has a known cost" in summary


def test_cheap_models_and_low_efforts_go_first():
    models, efforts = ("claude-opus-5", "claude-haiku-4-5"), ("high", "low")
    cells = [make_cell(model=model, effort=effort) for model in models for effort in efforts]
    _, runs = race_on_cost(cells, lambda cell: (1, True))
    assert [f"{run.model[7]} {run.effort}" for run in runs] == [
        "h low",
        "h high",
        "o low",
        "o high",
    ]


def test_history_orders_the_stacks_by_cost_per_pass():
    past = states("mood", "abc", replicates=3)
    costs = {"a": 5, "b": 1, "c": 2}
    history = [
        land(state, "failed" if name[0] == "b" else "passed", costs[name[0]])
        for name, state in past.items()
    ]
    cells = states("mood", "abc")
    queue = Race(list(cells.values()), Goal("cost"), Forecast(history))
    assert may_start(queue) == ["c1"]
    finish(queue, cells["c1"], "passed", 2)
    assert may_start(queue) == ["b1", "a1"]
    assert "25% of the $8.00 forecast for the full grid" in list(result_lines(queue))[-1]


def test_free_workers_wait_for_a_cap_before_the_dear_stacks_start():
    cells = states("effort", ("max", "high", "low"), replicates=2)
    queue = Race(list(cells.values()), Goal("cost"), Forecast([]))
    assert may_start(queue) == ["low1"]
    cells["low1"].order = Order(action="launch")
    assert may_start(queue) == []
    finish(queue, cells["low1"], "passed", 1)
    assert may_start(queue) == ["high1", "max1", "low2"]


def test_the_cap_tightens_for_a_run_under_way_and_holds_in_its_own_language():
    cells = states("mood", "abc")
    other = CellState(name="go", cell=make_cell(language="go", mood="c"))
    queue = Race([*cells.values(), other], Goal("cost", multiple=2), Forecast([]))
    stops = []
    for name, cost in (("a1", 3), ("b1", 2)):
        finish(queue, cells[name], "passed", cost)
        stops.append(queue.stop_for(cells["c1"], Usage(cost_usd=5), 1))
    assert stops[0] is None and "cap of $4.00" in stops[1].detail
    assert queue.stop_for(other, Usage(cost_usd=5), 1) is None


def test_a_second_try_counts_towards_the_cap_with_the_first():
    cells = states("mood", "ab")
    queue = Race(list(cells.values()), Goal("cost"), Forecast([]))
    finish(queue, cells["a1"], "passed", 1)
    land(cells["b1"], "failed", 2)
    assert not queue.stop_for(cells["b1"], Usage(cost_usd=0.9), 1)
    assert queue.stop_for(cells["b1"], Usage(cost_usd=1.1), 1)


@pytest.mark.parametrize(("second", "again"), [("passed", []), ("failed", ["b1"])])
def test_a_resume_buys_a_capped_run_again_only_if_the_cap_has_risen(second, again):
    cells = states("mood", "ab", replicates=2)
    rows = [("a1", "passed", 1), ("b1", "capped", 3), ("a2", second, 1)]
    for moment, (name, status, cost) in enumerate(rows):
        land(cells[name], status, cost, moment)
    for name in ("a1", "a2"):
        cells[name].step, cells[name].outcome = "report", "replayed"
    assert may_start(Race(list(cells.values()), Goal("cost"), Forecast([]))) == again


@pytest.mark.parametrize("workers", [1, 4])
def test_every_race_ends_and_no_verdict_is_bought_twice(workers):
    for seed in range(25):
        draw, cells = random.Random(seed), states("mood", "abcd", replicates=4)
        scales = {mood: draw.choice((0, 1, 1, 2, 5, 30)) for mood in "abcd"}
        queue = Race(list(cells.values()), Goal("cost", draw.choice((1, 3))), Forecast([]))
        running = []
        for _ in range(200):
            while len(running) < workers and (free := [e for e in queue if not e.order]):
                if free[0].outcome:
                    queue.remove(free[0])
                else:
                    free[0].order = Order(action="launch")
                    running.append(free[0])
            if not running:
                break
            state = running.pop(draw.randrange(len(running)))
            cost = scales[state.name[0]] * draw.lognormvariate(0, 0.5)
            status = draw.choice(("passed", "passed", "failed", "error"))
            is_capped = queue.stop_for(state, Usage(cost_usd=cost), 1)
            finish(queue, state, "capped" if is_capped else status, cost)
        assert not queue, seed
        assert {run.status for e in cells.values() for run in e.runs[:-1]} <= {"capped"}
