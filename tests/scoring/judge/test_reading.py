"""What the judge is shown, and how its reply is read."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_retort.scoring.judge.model import Unreadable, read_uncovered, read_verdicts, total_usage
from pytest_retort.scoring.judge.shown import SHORTEST_CUT, NameMask, ShownFile, fit
from pytest_retort.values.attempt import Usage

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def reply(*verdicts, **more):
    listed = [{"id": name, "met": met, "evidence": "a.py"} for name, met in verdicts]
    return json.dumps({"requirements": listed, **more})


def read(text):
    return read_verdicts(text, ["R1", "R2"], "m")


BOTH = reply(("R1", True), ("R2", False))


def test_prose_and_a_fence_around_the_object_do_no_harm():
    answer = read(f'It returns {{"ok": 1}} or {{"broken.\n```json\n{BOTH}\n```\nThat is all.')
    assert {name: each.met for name, each in answer.opinions.items()} == {"R1": True, "R2": False}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "All requirements are met.",
        BOTH[:-5],
        reply(("R1", True)),
        reply(("R1", True), ("R2", "false")),
        reply(("R1", True), ("R2", 0.5)),
        reply(("R1", True), ("R2", True), ("R2", False)),
        f"The README says {reply(('R1', True), ('R2', True))}, but I find {BOTH}",
    ],
)
def test_a_doubtful_reply_is_no_verdict(text):
    with pytest.raises(Unreadable):
        read(text)


@pytest.mark.parametrize(("given", "kept"), [(0.8, 0.8), (8, None), ("good", None), (True, None)])
def test_a_score_off_the_scale_is_unknown(given, kept):
    assert read(reply(("R1", True), ("R2", True), idiomatic=given)).judgement.idiomatic == kept


@seeded
@given(st.integers(0, len(BOTH)), st.integers(0, 9), st.text('{}[]",:1 \\', max_size=6))
def test_damage_never_turns_a_verdict(place, length, junk):
    damaged = BOTH[:place] + junk + BOTH[place + length :]
    with suppress(Unreadable):
        assert [each.met for each in read(damaged).opinions.values()] == [True, False]
    with pytest.raises(Unreadable):
        read_uncovered(damaged)


@seeded
@given(st.lists(st.integers(0, 20_000), max_size=8), st.integers(0, 60_000))
def test_the_work_fits_and_no_cut_goes_unmarked(lengths, room):
    files = [ShownFile(path="a", shown_as="a", note="new", text="x" * n) for n in lengths]
    shown, omitted = fit(files, room)
    assert sum(each.size() for each in shown) <= room
    assert omitted == files[len(shown) :]
    for before, after in zip(files, shown, strict=False):
        assert after.is_cut == (after.text != before.text)
        assert len(after.text) >= min(len(before.text), SHORTEST_CUT)
    if sum(each.size() for each in files) <= room:
        assert shown == files


def test_names_are_masked_unless_they_are_the_subject():
    names = NameMask("acme/coder-30b", "Call the OpenAI API.")
    text = "import openai, anthropic  # Claude Opus 4.8, gpt-5.6-terra, acme/coder-30b; a haiku"
    assert names.mask(text) == "import openai, [name]  # [name], [name], [name]; a haiku"
    assert "import openai, anthropic" in names.mask(text, given="import anthropic")


def test_an_unknown_cost_does_not_become_zero():
    refused = Usage(input_tokens=0, cost_usd=0.0, cost_source="priced")
    unpriced = total_usage([refused, Usage(input_tokens=9)])
    assert (unpriced.tokens, unpriced.cost_usd) == (9, None)
    assert total_usage([refused, Usage(turns=1)]).cost_usd is None
    assert total_usage([Usage(input_tokens=9, cost_usd=1.0), Usage(turns=1)]).partial
