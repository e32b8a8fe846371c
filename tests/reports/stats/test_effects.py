import json
import math
from itertools import product

import numpy as np
import pytest

from pytest_retort.reports.effects import effects_document
from pytest_retort.reports.render import as_json
from pytest_retort.store.cells import cell_results
from tests.support.runs import make_run

GRID = list(product(("python", "go"), ("low", "medium", "high")))


def effects(runs):
    found = json.loads(as_json(effects_document(cell_results(runs))))
    return found | {"notes": " ".join(found["notes"])}


def simulated(generator, cells, seconds=lambda language, effort: 60, pass_rate=1):
    return [
        make_run(
            language=language,
            effort=effort,
            status="passed" if generator.random() < pass_rate else "failed",
            duration_seconds=seconds(language, effort) * generator.lognormal(0, 0.3),
            cost_usd=generator.lognormal(0, 0.3),
        )
        for language, effort in cells
    ]


def row(found, response, level):
    return next(r for r in found["effects"] if (r["response"], r["level"]) == (response, level))


@pytest.mark.slow
def test_an_unbalanced_design_agrees_with_statsmodels():
    from pandas import DataFrame
    from statsmodels.regression.linear_model import OLS
    from statsmodels.stats.anova import anova_lm

    runs = simulated(np.random.default_rng(1), GRID * 3 + GRID[:2] * 2)
    data = {name: [getattr(run, name) for run in runs] for name in ("language", "effort")}
    data["y"] = [math.log(run.duration_seconds) for run in runs]
    fit = OLS.from_formula("y ~ language + C(effort, Treatment('low'))", DataFrame(data)).fit()
    term = "C(effort, Treatment('low'))"
    found = effects(runs)
    high = row(found, "time", "high")
    assert high["effect"] == pytest.approx(math.exp(fit.params[f"{term}[T.high]"]))
    expected = np.exp(fit.conf_int().loc[f"{term}[T.high]"]).tolist()
    assert [high["effect_low"], high["effect_high"]] == pytest.approx(expected)
    assert high["p_value"] == pytest.approx(anova_lm(fit, typ=2).loc[term, "PR(>F)"])
    crossed = anova_lm(OLS.from_formula("y ~ language * effort", DataFrame(data)).fit(), typ=2)
    interaction = crossed.loc["language:effort", "PR(>F)"]
    assert found["interactions"][0]["p_value"] == pytest.approx(interaction)


@pytest.mark.slow
def test_with_no_effect_intervals_cover_and_findings_are_rare():
    generator = np.random.default_rng(1)
    trials = [effects(simulated(generator, GRID * 3, pass_rate=0.7)) for _ in range(400)]
    for response, truth in (("time", 1), ("cost", 1), ("passing", 0)):
        rows = [r for found in trials for r in found["effects"] if r["response"] == response]
        covered = [r["effect_low"] <= truth <= r["effect_high"] for r in rows if r["p_value"]]
        assert 0.93 <= np.mean(covered) <= 0.97
    tests = (found["effects"] + found["interactions"] for found in trials)
    false = [any((test["p_adjusted"] or 1) < 0.05 for test in found) for found in tests]
    assert np.mean(false) <= 0.05 + 2 * math.sqrt(0.05 * 0.95 / len(trials))


def test_a_real_effect_and_an_interaction_are_found():
    def seconds(language, effort):
        return 600 if (language, effort) == ("go", "high") else 60

    found = effects(simulated(np.random.default_rng(1), GRID * 5, seconds))
    assert row(found, "time", "high")["finding"]
    assert not row(found, "cost", "high")["finding"]
    assert "interact, so their effects above are only averages: effort × language" in found["notes"]


def test_factors_that_move_together_are_named_and_get_no_p_value():
    cells = [("python", "low"), ("go", "high")] * 4
    found = effects(simulated(np.random.default_rng(1), cells))
    assert "cannot tell effort apart from language" in found["notes"]
    assert {r["p_value"] for r in found["effects"]} == {None}


def test_the_agent_that_a_model_picks_is_no_rival_factor():
    stacks = [("small", "codex"), ("large", "claude-code")] * 3
    runs = [make_run(model=m, agent=a, duration_seconds=9 + n) for n, (m, a) in enumerate(stacks)]
    assert [(r["factor"], r["p_value"] > 0) for r in effects(runs)["effects"]] == [("model", True)]


def test_the_replicates_to_settle_give_about_80_percent_power():
    from statsmodels.stats.power import TTestIndPower

    arms = {"none": (100, 120, 150), "beads": (120, 150, 170)}
    runs = [make_run(tooling=arm, duration_seconds=s) for arm in arms for s in arms[arm]]
    (beads,) = effects(runs)["effects"]
    logs = np.log(list(arms.values()))
    size = np.diff(logs.mean(axis=1))[0] / np.sqrt(logs.var(axis=1, ddof=1).mean())
    expected = TTestIndPower().solve_power(size, power=0.8, alpha=0.05)
    assert beads["runs_to_settle"] == pytest.approx(expected, abs=1)
    assert not beads["finding"]


def test_a_cell_that_was_not_run_is_predicted_and_marked():
    def seconds(language, effort):
        return {"python": 10, "go": 30}[language] * {"low": 1, "medium": 2, "high": 8}[effort]

    found = effects(simulated(np.random.default_rng(1), GRID[:-1] * 20, seconds))
    (cell,) = found["predictions"]
    assert (cell["levels"], cell["predicted"]) == ({"effort": "high", "language": "go"}, True)
    assert cell["duration_seconds"] == pytest.approx(240, rel=0.2)
    assert cell["duration_seconds_low"] < 160 < 360 < cell["duration_seconds_high"]


def test_a_capped_run_is_no_finished_run():
    runs = simulated(np.random.default_rng(1), GRID * 2)
    capped = make_run(status="capped", effort="low", duration_seconds=9000, cost_usd=90)
    assert effects([*runs, capped])["effects"] == effects(runs)["effects"]
