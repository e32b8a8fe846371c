"""Forecasts, races and designs, through a real pytest run."""

import json
import re

import pytest
import yaml

from pytest_retort.testing import ModelServer, Say, Shell, Tokens
from tests.support.hermetic import real_agents
from tests.support.programs import PROJECT

pytestmark = pytest.mark.slow
COST = "--retort-race=cost"
# The dear agent ends only by being stopped.
CHEAP_AND_DEAR = """
case $RETORT_FACTOR_MOOD in
  cheap) spend 1; solve;;
  dear) spend 3.5; sleep 100;;
esac
"""


def test_a_dear_run_is_capped_and_a_resume_buys_nothing(project):
    project.agent(CHEAP_AND_DEAR)
    project.matrix(factors={"mood": ["cheap", "dear"]}, replicates=2)
    result = project.run(COST, "-rs", "-n", "2")

    assert result.code == 0 and "2 passed, 2 skipped" in result.output
    assert sorted(project.column("status", "cost_usd", "raced")) == [
        ("capped", 3.5, 1),
        *[("passed", 1, 1)] * 2,
    ]
    assert "the winner is agent=mine, mood=cheap (2 of 2 passed, $1.00 a pass)" in result.output
    assert "cap of $3.00" in result.output and "ruled out by the race" in result.output

    again = project.run(COST, "--retort-resume")
    assert again.code == 0 and "2 passed, 2 skipped" in again.output
    assert len(project.started()) == 3
    assert "biased" in project.retort("compare", "--by", "mood").output


def test_a_capped_cell_comes_back_on_resume_and_is_reported_once(project):
    project.agent("""
        case $RETORT_FACTOR_MOOD$RETORT_REPLICATE in
          cheap1) spend 1; solve;;
          cheap2) spend 2;;
          dear*) spend 2.5; [ -e "$HERE/go" ] || sleep 100; solve;;
        esac
    """)
    project.matrix(factors={"mood": ["cheap", "dear"]}, replicates=2)
    project.run(COST, "--retort-race-multiple=2", "-k", "rep=1")
    project.write("go", "")
    result = project.run(COST, "--retort-race-multiple=2", "--retort-resume")

    assert project.column("status") == ["passed", "capped", "failed", "passed", "passed"]
    assert sorted(project.cases().values()) == ["failure", "passed", "passed", "passed"]
    assert "the winner is agent=mine, mood=dear" in result.output


def test_a_race_on_time(project):
    project.agent('[ "$RETORT_FACTOR_MOOD" = quick ] || sleep 100; solve')
    project.matrix(factors={"mood": ["quick", "slow"]})
    result = project.run("--retort-race=time")
    assert result.code == 0 and project.column("status") == ["passed", "capped"]
    assert "Race on time, greet in shell: the winner is agent=mine, mood=quick" in result.output


def test_a_race_that_the_budget_cuts_short_names_no_winner(project):
    project.matrix(factors={"mood": ["one", "two"]})
    project.agent("solve; spend 25")
    result = project.run(COST)
    assert result.code == 1 and "the leader so far" in result.output
    assert "Not decided: 1 cell has no verdict" in result.output


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        (
            {"factors": {"agent": "codex", "model": "unheard-of"}, "agents": {}},
            [COST],
            "no known price",
        ),
        ({"expect": {"pass_rate": 1}}, [COST], "Remove `expect`"),
        ({}, [COST, "--retort-race-multiple=0.5"], "from 1 up"),
        ({}, ["--retort-race-multiple=2"], "without a race"),
        ({"factors": {"mood": list("abc")}, "design": {"runs": 2}}, [], "{runs: 3}"),
    ],
    ids=["no price", "expect", "low multiple", "no race", "small design"],
)
def test_refusals(project, monkeypatch, keys, options, message):
    if "agents" in keys:
        real_agents(monkeypatch, "codex")
    project.matrix(**keys)
    result = project.run(*options)
    assert result.code == pytest.ExitCode.USAGE_ERROR and message in result.output
    assert project.started() == []


def test_a_design_is_run_grown_forecast_and_predicted(project):
    project.agent("spend $((RETORT_FACTOR_MOOD * RETORT_FACTOR_SIZE)); solve")
    keys = {"design": {"runs": 5}, "exclude": [{"mood": 1, "size": 1}]}
    project.matrix(factors={"mood": [1, 2, 3], "size": [1, 2, 3]}, **keys)
    listed = project.run("--collect-only", "-q").output
    assert "5 of 8 stacks" in listed
    assert project.run("-n", "2", "--retort-budget=none").code == 0
    assert set(project.cases()) == set(re.findall(r"m\.yaml::(\S+)", listed))

    project.matrix(factors={"mood": [1, 2, 3, 4], "size": [1, 2, 3]}, **keys)
    plan = project.run("--retort-plan", "--retort-resume").output
    assert "1 cell would run" in plan and re.search(r"forecast: cost \$.*90% range", plan)
    assert project.run("--retort-resume", "--retort-budget=none").code == 0
    assert len(project.started()) == 6

    predictions = json.loads(project.retort("effects", "--format", "json").output)["predictions"]
    assert len(predictions) == 6
    for row in predictions:
        cost = int(row["levels"]["mood"]) * int(row["levels"]["size"])
        assert row["predicted"] and row["cost_usd"] == pytest.approx(cost)


def test_the_manuals_design(project, monkeypatch):
    real_agents(monkeypatch, "claude", "codex")
    page = (PROJECT / "docs" / "saving-money.md").read_text()
    project.write("m.yaml", re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    shown = re.findall(r"(?m)^retort: design: .*", page)
    output = project.run("--retort-plan").output
    assert shown and re.findall(r"(?m)^retort: design: .*", output) == shown


@pytest.mark.parametrize(
    ("cheap", "dear"), [("gpt-5.6-luna", "claude-opus-5"), ("claude-haiku-4-5", "gpt-5.6-sol")]
)
def test_the_real_clis_are_capped(project, monkeypatch, cheap, dear):
    real_agents(monkeypatch, "claude", "codex")
    matrix = {"tasks": ["./greet"], "sandbox": "local", "factors": {"model": [dear, cheap]}}
    project.write("m.yaml", yaml.safe_dump(matrix))
    usage = Tokens(input=1000, output=5000)
    script = [Shell("echo hello > greeting", usage=usage), Shell("true", usage=usage)]
    with ModelServer([*script, Say(delay=3)]) as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        result = project.run(COST)

    assert result.code == 0 and f"the winner is {cheap}" in result.output
    assert project.column("model", "status") == [(cheap, "passed"), (dear, "capped")]
    passed, capped = project.column("cost_usd")
    assert capped >= 3 * passed > 0
