from pathlib import Path

import pytest

from pytest_retort.scheduling.providers import Providers
from pytest_retort.values.attempt import Attempt, Ending, Usage
from pytest_retort.values.cell import Cell, Profile
from pytest_retort.values.task import Task

NOW = 1_000_000
HOUR = 3600


def cell(agent="one", model="small"):
    task = Task(name="task", prompt="Do it.", folder=Path())
    return Cell(task=task, profile=Profile(name=agent, kind="command"), model=model)


@pytest.fixture
def providers():
    return Providers(retries=2, wait_hours=1, backoff_seconds=5)


@pytest.mark.parametrize("ending", [Ending.RATE_LIMIT, Ending.OUTAGE])
def test_passing_trouble_backs_off_until_the_retries_run_out(providers, ending):
    times = [providers.retry_time(cell(), Attempt(ending=ending), n, NOW) for n in range(3)]
    assert times == [NOW + 5, NOW + 15, None]
    assert providers.refusal(cell()) is None


def test_the_providers_own_time_is_obeyed(providers):
    attempt = Attempt(ending=Ending.RATE_LIMIT, retry_at=NOW + 90)
    assert providers.retry_time(cell(), attempt, 0, NOW) == NOW + 90


@pytest.mark.parametrize("ending", [Ending.FINISHED, Ending.TIME_LIMIT, Ending.BROKEN])
def test_nothing_else_is_retried(providers, ending):
    assert providers.retry_time(cell(), Attempt(ending=ending), 0, NOW) is None


def test_a_failed_login_stops_that_agent_alone(providers):
    assert providers.retry_time(cell(), Attempt(ending=Ending.LOGIN), 0, NOW) is None
    assert "could not log in" in providers.refusal(cell(model="large"))
    assert providers.refusal(cell(agent="two")) is None


def test_an_unknown_model_stops_that_model_alone(providers):
    providers.retry_time(cell(), Attempt(ending=Ending.UNKNOWN_MODEL), 0, NOW)
    assert "does not know the model small" in providers.refusal(cell())
    assert providers.refusal(cell(model="large")) is None


def test_a_quota_pauses_its_agent_until_the_reset(providers):
    attempt = Attempt(ending=Ending.QUOTA, retry_at=NOW + 600)
    assert providers.retry_time(cell(), attempt, 99, NOW) == NOW + 600
    assert providers.must_wait(cell(model="large"), NOW + 599)
    assert not providers.must_wait(cell(), NOW + 601)
    assert not providers.must_wait(cell(agent="two"), NOW)


@pytest.mark.parametrize("retry_at", [None, NOW + 2 * HOUR])
def test_a_quota_with_no_reset_in_reach_stops_its_agent(providers, retry_at):
    attempt = Attempt(ending=Ending.QUOTA, retry_at=retry_at)
    assert providers.retry_time(cell(), attempt, 0, NOW) is None
    assert "quota" in providers.refusal(cell())


@pytest.mark.parametrize("ending", [Ending.QUOTA, Ending.LOGIN])
def test_a_limit_on_one_model_stops_that_model_alone(providers, ending):
    assert providers.retry_time(cell(), Attempt(ending=ending, model_only=True), 0, NOW) is None
    assert "one with small" in providers.refusal(cell())
    assert providers.refusal(cell(model="large")) is None


def test_one_models_quota_pauses_that_model_alone(providers):
    attempt = Attempt(ending=Ending.QUOTA, retry_at=NOW + 600, model_only=True)
    assert providers.retry_time(cell(), attempt, 0, NOW) == NOW + 600
    assert providers.must_wait(cell(), NOW)
    assert not providers.must_wait(cell(model="large"), NOW)


def test_a_login_that_had_worked_is_tried_again(providers):
    attempt = Attempt(ending=Ending.LOGIN, usage=Usage(turns=3))
    assert providers.retry_time(cell(), attempt, 0, NOW) == NOW + 5
    assert providers.refusal(cell()) is None
