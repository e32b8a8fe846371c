from dataclasses import replace

import pytest

from benchmarks.support.racing import make_cell
from pytest_retort.planning.forecast.cells import Forecast
from pytest_retort.values.attempt import Price
from tests.support.runs import make_run


def run(cost=1, seconds=600, **fields):
    levels = {"agent": "any", "prompt": "none", "tooling": "none"}
    return make_run(**levels | fields, cost_usd=cost, duration_seconds=seconds)


def cell(**levels):
    return make_cell(**{"model": "small"} | levels)


def test_a_stack_is_expected_to_take_the_mean_of_its_whole_runs():
    broken = [run(50, status=status) for status in ("error", "interrupted", "capped")]
    forecast = Forecast([run(1, 100), run(3, 300, status="failed"), run(None, 200), *broken])
    assert (forecast.cost_usd(cell()), forecast.seconds(cell())) == (2, 200)


def test_an_imported_run_that_was_never_judged_still_has_a_cost():
    imported = run(4, status="unscored", ending="finished", imported_from="x", effort="default")
    assert Forecast([imported]).cost_usd(cell()) == 4


def test_a_stack_borrows_from_those_that_share_its_levels():
    history = [
        run(cost * factor, model=model, language=language)
        for model, cost in (("small", 1), ("medium", 3), ("large", 10))
        for language, factor in (("python", 1), ("c", 1), ("go", 2))
        if (model, language) != ("large", "go")
    ]
    forecast, unseen = Forecast(history), cell(model="large", language="go")
    assert 12 < forecast.cost_usd(unseen) < 25
    own, borrowed = (forecast.cost_range([each]) for each in (cell(), unseen))
    assert borrowed.high / borrowed.low > own.high / own.low > 1
    assert forecast.cost_usd(cell(model="new")) is None
    assert forecast.cost_usd(cell(task="new")) is None


def test_a_capped_run_is_a_floor():
    assert (
        Forecast([run(1), run(9, status="capped", effort="max")]).cost_usd(cell(effort="max")) == 9
    )


def test_a_free_model_costs_nothing():
    forecast = Forecast([run(0), run(5, model="large")])
    assert forecast.cost_usd(cell(language="go")) == 0
    assert forecast.cost_usd(replace(cell(model="new"), prices={"new": Price(free=True)})) == 0


@pytest.mark.parametrize(("scripted", "cost"), [(False, None), (True, 1)])
def test_made_up_runs_forecast_only_made_up_ones(scripted, cost):
    history = [run(launch_bench={"scripted_model": "yes"})]
    assert Forecast(history, scripted=scripted).cost_usd(cell()) == cost


def test_wall_time_is_shared_by_workers_but_no_shorter_than_the_longest_cell():
    forecast = Forecast([run(seconds=100), run(seconds=1000, model="large")])
    assert forecast.wall_time_range([cell()] * 8, workers=4).expected == 200
    assert forecast.wall_time_range([cell(), cell(model="large")], workers=4).expected == 1000
    scored = Forecast([run(seconds=100, provision_seconds=5, scoring_seconds=15)])
    assert scored.wall_time_range([cell()], workers=1).expected == 120


def test_the_header_gives_ranges_and_names_the_cells_with_no_history():
    cells = [cell(), cell(replicate=2), cell(model="new")]
    totals, missing = Forecast([run(2)]).describe(cells, workers=1)
    assert "cost $4.00 (90% range $" in totals and "for 2 of 3 cells" in totals
    assert "wall time 20.0 min (90% range" in totals
    assert missing == "forecast: no history, so left out: books[model=new]"
    (nothing,) = Forecast([]).describe(cells, workers=1)
    assert "no history for 3 cells" in nothing
