"""What a verifier's files and output mean. No engine is needed."""

import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_retort.errors import BenchError
from pytest_retort.scoring.verifier import ctrf
from pytest_retort.scoring.verifier.rewards import overall, read_rewards, rewarded
from pytest_retort.scoring.verifier.trouble import suspicion
from pytest_retort.values.attempt import Attempt
from pytest_retort.values.verdict import Verdict, decide
from tests.support.userfiles import seeded


def report(**statuses):
    tests = [{"name": name, "status": status, "trace": "why"} for name, status in statuses.items()]
    return json.dumps({"results": {"tests": tests}})


def verdict(files):
    return decide(Attempt(), rewarded(read_rewards(files), list(ctrf.results(files)), "output"))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"reward.txt": "1\r\n"}, Verdict("passed")),
        ({"reward.txt": "0.5"}, Verdict("failed", "reward 0.5; unmet: verifier")),
        (
            {"reward.txt": "1", "reward.json": '{"reward": 0}'},
            Verdict("failed", "reward 0; unmet: verifier"),
        ),
        ({"reward.json": '{"right": 1, "quick": 1.0}'}, Verdict("passed")),
        (
            {"reward.json": '{"right": 3, "quick": 0}'},
            Verdict("failed", "reward 0.5; unmet: quick"),
        ),
        ({"reward.json": '{"reward": 1, "seconds": 0.2}'}, Verdict("passed")),
        ({"reward.txt": "1", "ctrf.json": report(a="failed")}, Verdict("passed")),
        (
            {"reward.txt": "0", "ctrf.json": report(a="passed", b="failed", c="skipped")},
            Verdict("failed", "reward 0; unmet: b"),
        ),
        (
            {"reward.txt": "0", "ctrf.json": report(a="passed")},
            Verdict("failed", "reward 0; unmet: verifier"),
        ),
    ],
)
def test_full_reward_is_a_pass_and_nothing_else_is(files, expected):
    assert verdict(files) == expected


@pytest.mark.parametrize(
    "files",
    [
        {},
        *({"reward.txt": text} for text in ("", "nan", "inf", "yes", "1 0")),
        *(
            {"reward.json": text, "reward.txt": "1"}
            for text in ("", "{}", "[1]", '{"a": "1"}', '{"a": NaN}', '{"a": null}', "1e999")
        ),
    ],
)
def test_a_reward_that_is_no_number_is_an_error(files):
    with pytest.raises(BenchError, match="the verifier"):
        read_rewards(files)


@seeded
@given(
    st.dictionaries(
        st.sampled_from("abcdefghij"), st.floats(allow_nan=False, allow_infinity=False), min_size=1
    )
)
def test_several_rewards_are_full_only_if_each_is(rewards):
    found = overall(read_rewards({"reward.json": json.dumps(rewards)}))
    assert math.isfinite(found)
    assert (found >= 1) == (min(rewards.values()) >= 1)


SCRIPT = """
# pytest --ctrf /logs/verifier/old.json
pytest --ctrf /logs/verifier/ctrf.json a.py; pytest --ctrf="$LOGS/more.json"; x --ctrf /tmp/no.json
"""


def test_the_reports_that_a_script_asks_for_must_hold_a_test():
    assert ctrf.missing_reports(SCRIPT, {"more.json": report()}) == ["ctrf.json", "more.json"]
    assert ctrf.missing_reports(SCRIPT, {"ctrf.json": report(a="passed")}) == ["more.json"]


@pytest.mark.parametrize(
    ("output", "tests", "is_suspect"),
    [
        ("curl: (6) Could not resolve host: example.org", {}, True),
        ("/tests/test.sh: line 9: uvx: command not found", {}, True),
        ("ERROR: No matching distribution found for numpy", {"a": "failed"}, True),
        ("E   bash: jq: command not found", {"a": "failed"}, False),
        ("curl: (7) Failed to connect to localhost port 8000", {}, False),
        ("expected 5, got -1", {}, False),
    ],
)
def test_a_failed_download_or_a_missing_runner_is_suspect(output, tests, is_suspect):
    results = list(ctrf.results({"ctrf.json": report(**tests)}))
    assert bool(suspicion(f"first\n{output}\nlast", results, [])) == is_suspect
