from pytest_retort.store.cells import cell_key, cell_results
from tests.support.runs import make_run


def test_the_order_of_factors_does_not_change_a_key():
    assert cell_key("t", {"a": "1", "b": "2"}, 1) == cell_key("t", {"b": "2", "a": "1"}, 1)


def test_an_error_is_spend_but_not_the_stacks():
    error = make_run(status="error", cost_usd=5, duration_seconds=9)
    resumed = make_run(launch=2, session="two", cost_usd=1, duration_seconds=2, judge_cost_usd=0.5)
    (result,) = cell_results([resumed, error])
    assert (result.status, result.first_try) == ("passed", True)
    assert (result.cost_usd, result.duration_seconds, result.spend_usd) == (1, 2, 6.5)


def test_a_second_try_adds_to_the_first_even_in_a_later_session():
    first = make_run(status="failed", cost_usd=2, duration_seconds=10, tokens=None)
    second = make_run(session="two", launch=2, attempt=2, cost_usd=1, duration_seconds=5, tokens=7)
    (result,) = cell_results([first, second])
    assert (result.passed, result.first_try, result.lacks_first_attempt) == (True, False, False)
    assert (result.cost_usd, result.duration_seconds, result.tokens) == (3, 15, None)


def test_a_failure_stands_while_its_second_try_has_no_verdict():
    runs = [make_run(status="failed"), make_run(status="error", launch=2, attempt=2)]
    assert [result.status for result in cell_results(runs)] == ["failed"]


def test_running_a_replicate_again_is_another_result():
    runs = [make_run(status="failed"), make_run(session="two"), make_run(session="three", launch=2)]
    assert [result.status for result in cell_results(runs)] == ["failed", "passed", "passed"]


def test_two_sessions_at_once_keep_their_own_retries():
    runs = [make_run(status="error"), make_run(status="error", session="two"), make_run(launch=2)]
    results = cell_results(runs)
    assert [(r.run.session, r.status) for r in results] == [("one", "passed"), ("two", "error")]


def test_a_capped_run_is_a_bound_until_it_comes_back():
    capped = make_run(status="capped", cost_usd=3)
    assert cell_results([capped])[0].cost_usd == 3
    assert cell_results([capped, make_run(launch=2, cost_usd=4)])[0].cost_usd == 4


def test_an_imported_second_try_stands_alone():
    runs = [make_run(status="failed", imported_from="x"), make_run(attempt=2, imported_from="x")]
    assert [result.lacks_first_attempt for result in cell_results(runs)] == [False, True]


def test_aliases_share_a_stack_and_further_factors_do_not():
    spellings = [{"model": "s"}, {"model": "small"}, {"model": "small", "heat": "1"}]
    one, two, three = cell_results(make_run(factors=factors) for factors in spellings)
    assert one.stack == two.stack != three.stack


def test_imported_runs_of_unknown_models_do_not_share_a_stack_across_experiments():
    runs = [make_run(model=None, imported_from="x", experiment=name) for name in "aab"]
    one, two, three = cell_results(runs)
    assert one.stack == two.stack != three.stack
