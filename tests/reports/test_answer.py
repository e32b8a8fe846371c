"""What a report says first, and why it says that two records differ."""

import re

import pytest

from pytest_retort.reports.html.data import page_data
from pytest_retort.reports.render import as_markdown, as_text
from pytest_retort.reports.selection import Selection
from pytest_retort.reports.whole import Report
from pytest_retort.values.attempt import ToolCall, Usage
from pytest_retort.values.score import Finding, Judgement, RequirementResult
from tests.support.commands import retort
from tests.support.runs import (
    add_transcript,
    make_run,
    make_score,
    shell,
    suite_runs,
    write_run,
    write_suite,
)


def report(*stacks):
    runs = [run for stack in stacks for run in stack]
    return Report("Title", Selection(runs=runs), {}, with_plots=False)


def opening(*stacks):
    return " ".join(as_text(report(*stacks).opening()).split())


def test_a_cheap_stack_that_is_shown_to_be_near_the_best_is_the_answer():
    text = opening(
        suite_runs("1" * 160 + "0" * 40, model="large", cost_usd=4),
        suite_runs("1" * 156 + "0" * 44, model="medium", cost_usd=1),
        suite_runs("1" * 142 + "0" * 58, model="small", cost_usd=0.5),
        suite_runs("1" * 100 + "0" * 100, model="dear", cost_usd=10),
    )
    assert "Use medium. It passes 78% of 200 tasks, at $1.28 a pass." in text
    assert "large passes 80%, at 3.9× the cost. A pass costs less with small (71%, $0.70)." in text
    assert "With 95% confidence, it is at most 5 points behind large." in text
    assert "a run of dear costs 20× as much as one of small, and passes 50% against 71%." in text


@pytest.mark.parametrize(
    ("large", "small", "expected"),
    [
        ("1111110", "1111110", "Best so far: small."),
        ("1111110", "1111110", "too few tasks to be sure: it may be"),
        ("1" * 30, "0" * 20 + "1" * 10, "It clearly passes more often than small."),
        ("000000", "000000", "No stack passes any of the 6 tasks"),
        ("111111", "", "large passes 100% of 6 tasks"),
        ("eeeeee", "", "No run has a verdict"),
    ],
)
def test_it_claims_no_more_than_the_runs_show(large, small, expected):
    stacks = suite_runs(large, model="large", cost_usd=2), suite_runs(small, cost_usd=1)
    assert expected in opening(*stacks)


def test_a_caveat_stands_beside_the_figure_that_it_touches():
    peeking = suite_runs("111111", model="large", cost_usd=2, payer="login", read_hidden=True)
    whole = report(peeking, suite_runs("110000", cost_usd=1))
    row = whole.brief_board().rows[0]
    assert (row["pass_rate"].caveat, row["cost_per_pass_usd"].caveat) == (
        "read hidden files",
        "list price",
    )
    assert "Mind its marks: read hidden files; list price." in as_text(whole.opening())


def test_markdown_for_100_tasks_and_6_stacks_is_short_and_has_them_all():
    outcomes = ([str(int(task % 7 >= n)) for task in range(100)] for n in range(1, 7))
    stacks = (suite_runs(own, model=f"m{n}", cost_usd=6 - n) for n, own in enumerate(outcomes))
    lines = as_markdown(report(*stacks).flat()).splitlines()
    assert len(lines) < 400 and lines[4].startswith("**Use m0")
    grid = [line for line in lines if re.match(r"\| t\d+ ", line)]
    assert len(grid) == 100
    assert grid[0] == "| t000 | 0% | ✗ | ✗ | ✗ | ✗ | ✗ | ✗ | no stack passes |"
    assert grid[-1].endswith("| 100% | ✓ | ✓ | ✓ | ✓ | ✓ | ✓ | all pass |")


def test_few_tasks_get_one_pick_for_each_language_with_its_rivals_named():
    runs = [
        make_run(language=language, model=model, cost_usd=cost, duration_seconds=9)
        for language, model, cost in (("go", "a", 1), ("go", "b", 2), ("c", "b", 2))
    ]
    text = as_markdown(report(runs).picks())
    assert "| books | c | b | 1 of 1 | $2.00 | 9.0 s | weak |" in text
    assert "| books | go | a | 1 of 1 | $1.00 | 9.0 s | weak; 1 other may be as good: b |" in text


@pytest.fixture
def records(tmp_path):
    usual = {"bench": {"task": "one"}}
    fast = write_run(
        tmp_path, seconds=10, usage=Usage(turns=2), score=make_score(lines=20), **usual
    )
    add_transcript(fast, shell("make"))
    extra = Finding(severity="info", kind="scope", text="A PATCH endpoint.")
    score = make_score(lines=900, judgement=Judgement(model="j", findings=(extra,)))
    slow = write_run(
        tmp_path, seconds=600, usage=Usage(turns=40), score=score, effort="max", **usual
    )
    add_transcript(slow, *[ToolCall(id="1", name="e", kind="edit")] * 3, shell("make", "", 2))
    return tmp_path


def test_records_tell_why_they_differ(records):
    for command in ("records", "report"):
        text = retort(command, "--dir", records).words
        assert "differ in effort (max against unset)" in text
        assert "The slowest took 40 turns against 2 and wrote 900 lines against 20." in text
        assert "A turn of the slowest took 3.0× as long." in text
        assert "called 3 Edit, 1 Bash; the fastest 1 Bash. 1 command of the slowest failed" in text
        assert "the slowest went beyond the task: A PATCH endpoint." in text
        assert "may not be comparable" not in text


@pytest.mark.parametrize(
    ("setup", "why"), [("one", "has no log"), ("two", "their setups differ in: task")]
)
def test_a_record_that_is_not_comparable_is_not_headlined(records, setup, why):
    odd = write_run(records, id="odd", seconds=1, bench={"task": setup})
    if setup == "two":
        add_transcript(odd, "Done.")
    text = retort("report", "--dir", records).words
    assert "are 60× apart in time: 10.0 s and 10.0 min." in text
    assert re.search(f"Not counted as the fastest, since [a-z ]*{why}: 1.0 s, run odd", text)
    assert re.search(
        f"may not be comparable: [a-z ]*{why}", retort("records", "--dir", records).words
    )


def test_a_pass_that_looked_up_the_answer_is_no_record(records):
    peek = write_run(records, id="peek", seconds=1, bench={"task": "one"}, looked_up=("curl",))
    add_transcript(peek, "Done.")
    text = retort("report", "--dir", records).words
    assert "are 60× apart in time: 10.0 s and 10.0 min." in text
    assert "Not counted as the fastest, since the run may have seen the answer: 1.0 s" in text


@pytest.mark.parametrize(
    ("flaw", "why"),
    [
        ({"looked_up": [True] * 25 + [False] * 5}, "25 of its passes may not be earned."),
        ({"bench": "b", "launch_bench": {"network": "none"}}, "The runs of 30 tasks mix setups"),
    ],
)
def test_a_flawed_lead_is_not_recommended(flaw, why):
    other = suite_runs("1" * 5 + "0" * 25, model="large", cost_usd=2)
    assert "Use small." in opening(suite_runs("1" * 30, cost_usd=1), other)
    text = opening(suite_runs("1" * 30, cost_usd=1, **flaw), other)
    assert "Best so far: small." in text and why in text
    assert ("Paying more did not help" in text) == ("looked_up" not in flaw)


@pytest.mark.parametrize(
    ("outcomes", "fields", "expected"),
    [
        ("1" * 8, {"cost_usd": 1}, "It ties with small in pass rate and cost."),
        ("1" * 8, {}, "The cost of other is unknown, and may be lower."),
        ("e" * 8, {}, "Not ranked, for having no verdict: other."),
        ("1" * 7 + "e", {}, "That leaves out 1 task on which not every stack has a verdict."),
        ("1" * 8, {"cost_usd": 1, "usage_partial": True}, "They cost at least $16.00 in all."),
        ("1" * 8, {"imported_from": "harbor"}, "mix setups"),
    ],
)
def test_the_answer_says_what_it_could_not_weigh(outcomes, fields, expected):
    other = suite_runs(outcomes, model="other", **fields)
    assert expected in opening(suite_runs("1" * 8, cost_usd=1), other)


def test_a_stack_with_few_of_the_tasks_is_said_to_be_left_out():
    stacks = (suite_runs(own, model=own) for own in ("111100", "110000", "11"))
    assert "Not ranked, for having too few of the same tasks: 11." in opening(*stacks)


def test_the_only_stack_has_its_look_ups_beside_the_answer():
    text = opening(suite_runs("11", looked_up=[True, False]))
    assert "Mind its marks: looked up (1 of 2)." in text


def test_the_agent_that_copies_the_solution_is_never_the_answer():
    copied = suite_runs(["1111"], model=None, agent="reference", cost_usd=0, duration_seconds=0.1)
    large = suite_runs(["1111"], model="large", cost_usd=2, duration_seconds=60)
    whole = report(copied, large, suite_runs(["0000"], cost_usd=1))
    text = " ".join(as_text(whole.opening()).split())
    assert "Use large." in text and "only check the tasks: agent=reference." in text
    assert "apart in time" not in text
    assert [row["stack"].text for row in whole.brief_board().rows if row["is_pick"]] == ["large"]
    assert "| t000 | python | large |" in as_markdown(whole.picks())
    assert "agent=reference" in [row["stack"].text for row in whole.tasks["t000"].best[0].rows]
    checkers = opening(copied, suite_runs(["0000"], model=None, agent="noop"))
    assert "Use " not in checkers and "Best so far" not in checkers


def test_a_harbor_task_with_no_language_reads_well():
    runs = suite_runs("0", language=None, imported_from="harbor")
    text = as_markdown(report(runs).flat())
    assert "From Harbor (1 run)" in text and "No stack passed at least 80% of its runs." in text


def test_the_grid_tells_an_error_from_no_run_and_is_never_empty():
    grid = report(suite_runs("111", model="a"), suite_runs("1e-", model="b")).grid
    assert [row["1"] for row in grid.document()[1].rows] == ["✓", "!", ""]
    assert len(report(suite_runs("10" * 80)).grid.document()[1].rows) == 150


def test_each_run_stands_under_its_own_stack_where_only_one_task_varies_the_language():
    runs = [make_run(), make_run(language="go"), make_run(task="other")]
    data = page_data(report(runs))
    columns = [data["entrants"][data["stacks"][run[2]]["entrant"]] for run in data["runs"]]
    assert len(set(columns)) == 3


def test_a_proven_paid_stack_is_not_called_the_cheapest_paid_one():
    stacks = (("free", "1111", 0), ("proven", "1111", 2), ("lucky", "1", 1))
    text = opening(*(suite_runs([own], model=name, cost_usd=cost) for name, own, cost in stacks))
    assert "The paid alternative is proven, at $2.00." in text


def test_many_stacks_that_are_left_out_are_counted():
    broken = (suite_runs("e", model=f"a-model-with-a-long-name-{n}") for n in range(3))
    assert "no verdict: 3 other stacks." in opening(suite_runs("1"), *broken)


def test_a_few_mined_tasks_read_well(tmp_path):
    two = tuple(RequirementResult(id=each, text="It adds.", met=True) for each in ("R1", "R2"))
    mined = {"task_description": "feat: add tax", "score": make_score(requirements=two)}
    write_suite(tmp_path, "111", model="small", **mined)
    write_suite(tmp_path, "111", model="dear", cost=2, seconds=90, **mined)
    text = retort("report", "--dir", tmp_path).words
    assert "It passed 3 of 3 runs of 3 tasks, at" in text
    assert "feat: add tax. It has 2 requirements." in text
