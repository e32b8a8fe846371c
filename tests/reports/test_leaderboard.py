import csv
import io
import json

import pytest

from pytest_retort.reports.leaderboard.document import whole_leaderboard
from pytest_retort.reports.leaderboard.ranking import rank
from pytest_retort.reports.render import as_json, as_text
from pytest_retort.store.cells import cell_results
from pytest_retort.values.score import RequirementResult
from tests.support.commands import retort
from tests.support.project import CHECK, TASK, Project
from tests.support.runs import make_score, suite_runs, write_run, write_suite


def board(*stacks, **options):
    """Its rows by stack, its text, and all its JSON."""
    results = cell_results([run for runs in stacks for run in runs])
    document = whole_leaderboard(rank(results, **options), results)
    data = json.loads(as_json(document))
    rows = {row["stack"]: row for row in data["leaderboard"]}
    return rows, " ".join(as_text(document).split()), data


def column(rows, key):
    return {stack: row[key] for stack, row in rows.items()}


def test_it_opens_with_the_answer():
    rows, text, _ = board(
        suite_runs("1" * 30 + "0" * 10, model="large", cost_usd=3),
        suite_runs("1" * 27 + "0" * 13, model="middle", cost_usd=0.27),
        suite_runs("1" * 16 + "0" * 24, model="small", cost_usd=0.02),
        suite_runs("1" * 20 + "0" * 20, model="beaten", cost_usd=1),
    )
    assert text.startswith(
        "large passes most: 75% of 40 shared tasks, at $4.00 a pass. small is the cheapest per "
        "pass (40%, at $0.050 a pass); middle is the cheapest within 10 points of the best (68%, "
        "at $0.40 a pass). A paired test cannot tell middle from the leader. If the gaps hold, "
        "about 110 more tasks would tell middle from large"
    )
    assert column(rows, "rank") == {"large": 1, "middle": 2, "beaten": 3, "small": 4}
    assert [stack for stack in rows if rows[stack]["front"]] == ["large", "middle", "small"]
    assert rows["large"]["cannot_be_told_from"] == ["middle"]
    assert rows["middle"]["levels"] == {"language": "python", "model": "middle"}


@pytest.mark.parametrize(("margin", "pick"), [(0.05, "large"), (0.1, "small")])
def test_the_margin_chooses_what_is_near_enough(margin, pick):
    large, small = suite_runs("1" * 8 + "00", model="large", cost_usd=2), "1" * 7 + "000"
    rows, _, _ = board(large, suite_runs(small, model="small", cost_usd=1), margin=margin)
    assert [stack for stack in rows if "cheapest within margin" in rows[stack]["picks"]] == [pick]


def test_two_stacks_get_a_paired_answer_although_their_intervals_overlap():
    helped = suite_runs("1" * 58 + "0" * 42, tooling="agents-md", cost_usd=1.5)
    rows, text, _ = board(helped, suite_runs("1" * 50 + "0" * 50, tooling="none", cost_usd=1))
    assert rows["tooling=none"]["pass_rate_high"] > rows["tooling=agents-md"]["pass_rate"]
    assert text.startswith(
        "tooling=agents-md clearly passes more often than tooling=none: 58% against 50% of 100 "
        "shared tasks, or +8 points (95% interval +2 to +14). It did better on 8 tasks, and worse "
        "on 0. A run of it takes 1.5× (1.5× to 1.5×) the cost."
    )
    _, text, _ = board(suite_runs("111000", model="a"), suite_runs("011100", model="b"))
    assert text.startswith("a cannot be told from b")


def test_each_task_weighs_the_same_and_pass_k_is_taken_within_tasks():
    rows, _, _ = board(suite_runs(["1" * 9, "111", "110", "100", "000", "000"]))
    (row,) = rows.values()
    assert (row["k"], row["n"], row["pass_rate"]) == (3, 24, pytest.approx(0.5))
    assert (row["pass_k"], row["pass_at_k"]) == pytest.approx((2 / 6, 4 / 6))
    (row,) = board(suite_runs("111000"))[0].values()
    assert (row["pass_k"], row["pass_at_k"]) == (None, None)


def test_a_tasks_own_language_is_no_part_of_the_stack():
    def runs(model, typed):
        for language in ("go", "rust"):
            factors = {"language": language} if typed else {}
            prefix = "" if typed else language
            yield from suite_runs("110", prefix, model=model, language=language, factors=factors)

    rows, _, _ = board(runs("a", False), runs("b", False))
    assert column(rows, "tasks") == {"a": 6, "b": 6}
    assert rows["a"]["levels"] == {"model": "a"}
    assert set(board(runs("a", True))[0]) == {"go", "rust"}


def test_only_shared_tasks_count_and_errors_stand_beside_the_rate():
    rows, text, _ = board(suite_runs("11110000", model="a"), suite_runs("111000ee", model="b"))
    assert column(rows, "pass_rate") == pytest.approx({"a": 4 / 6, "b": 3 / 6})
    assert column(rows, "errors") == {"a": 0, "b": 2}
    assert "Left out: 2 of the 8 tasks, as not every ranked stack has a verdict" in text
    assert "b lacks 2." in text


def test_stacks_that_a_race_dropped_do_not_shrink_the_others_tasks():
    outcomes = {"a": "1" * 40, "b": "10" * 20, "late": "100" * 5, "early": "0" * 8}
    rows, text, _ = board(*(suite_runs(o, model=m, raced=True) for m, o in outcomes.items()))
    assert column(rows, "tasks") == {"a": 40, "b": 40, "late": 15, "early": 8}
    assert column(rows, "rank") == {"a": 1, "b": 2, "late": None, "early": None}
    assert rows["early"]["against_leader"] == -1
    assert "too few of the tasks, as a race drops stacks early: late and early." in text


def test_stacks_that_share_no_task_are_not_ranked():
    here, there = suite_runs("111111", "x", model="a"), suite_runs("100000", "y", model="b")
    rows, text, _ = board(here, there)
    assert text.startswith("The stacks share no task with a verdict, so they are not ranked.")
    assert column(rows, "rank") == column(rows, "pass_rate") == {"a": None, "b": None}
    rows, text, _ = board(here, there, suite_runs("110000", "y", model="c"))
    assert column(rows, "rank") == {"c": 1, "b": 2, "a": None}
    assert "Not ranked, as they share no task with the leader: a." in text


def test_costs_are_from_the_same_tasks_and_unknown_is_never_the_cheapest():
    rows, text, _ = board(
        suite_runs("1" * 8, model="a", cost_usd=[1] * 7 + [100]),
        suite_runs("1" * 8, model="b", cost_usd=[2] * 7 + [None]),
        suite_runs("1" * 8, model="c", cost_usd=[0.1] + [None] * 7),
    )
    assert column(rows, "cost_per_pass_usd") == {"a": 1, "b": 2, "c": None}
    assert "Costs are from 7 of the 8 tasks" in text
    assert "That leaves out c, whose cost is unknown." in text


def test_second_tries_scope_and_several_experiments_show_where_there_are_any():
    first = suite_runs("110000", experiment="monday", measures={"files_ratio": 2.0})
    second = suite_runs("--1100", experiment="monday", attempt=2, measures={"files_ratio": 4.0})
    rows, text, _ = board(first, second, suite_runs("1", experiment="tuesday"))
    (row,) = rows.values()
    assert (row["first_try_rate"], row["pass_rate"]) == pytest.approx((2 / 6, 4 / 6))
    assert (row["files_ratio"], row["lines_ratio"]) == (4, None)
    plain = board(suite_runs("110000"))[1]
    for words in ("first try", "files ÷ reference's", "This pools 2 experiments"):
        assert words in text and words not in plain


def test_the_cascade_is_the_cheapest_that_matches_the_leader():
    _, text, data = board(
        suite_runs("11110000", model="small", cost_usd=1),
        suite_runs("10001000", model="weak", cost_usd=1.5),
        suite_runs("00111110", model="middle", cost_usd=4),
        suite_runs("11111100", model="large", cost_usd=10),
    )
    (found,) = data["cascade"]
    assert (found["first"], found["then"], found["pass_rate"]) == ("small", "middle", 7 / 8)
    assert found["cost_usd"] == 1 + 4 / 2
    assert "It needs a way to detect failure" in text
    nested = [suite_runs(o, model=o, cost_usd=1) for o in ("111000", "110000")]
    assert "No cascade of two stacks improves on the leader." in board(*nested)[1]


def test_each_stack_has_a_label_of_its_own():
    stacks = [("a", "none"), ("a", None), ("b", "tdd")]
    rows, text, _ = board(*(suite_runs("1" * 6, model=m, prompt=p) for m, p in stacks))
    assert set(rows) == {"model=a, prompt=none", "model=a, prompt=unset", "b, prompt=tdd"}
    assert text.startswith("[b, prompt=tdd] passes most")


def test_health_names_the_tasks_and_the_test_that_always_fails(tmp_path):
    def unmet(*ids):
        failed = (
            RequirementResult(id=i, text="", met=False, evidence=f"test_{i}: no") for i in ids
        )
        return make_score(requirements=tuple(failed))

    write_suite(tmp_path, ["11", "10", "11"], model="a")
    write_suite(tmp_path, ["11", "11", "00"], model="b")
    for model, other in (("a", "R1"), ("b", "R3")):
        write_run(tmp_path, "failed", task="unfair", model=model, score=unmet("R2", other))
        write_run(tmp_path, "failed", task="hard", model=model, score=unmet(other))
    data = retort("leaderboard", "--dir", tmp_path, "--format=json").json
    assert {row["task"]: (row["health"], row["always_fails"]) for row in data["task_health"]} == {
        "t000": ("all pass", None),
        "t001": ("flips", None),
        "hard": ("no stack passes", []),
        "unfair": ("no stack passes", ["R2 (test_R2)"]),
    }
    text = retort("leaderboard", "--dir", tmp_path).words
    assert "Tasks that no stack passes (2 of 5): hard and unfair." in text
    assert "Tasks that no run fails (1 of 5): t000." in text
    assert "unfair 2 R2 (test_R2)" in text


def test_each_tag_gets_its_rates_and_days_go_by_month(tmp_path):
    tags = [("small", f"date:2026-01-0{day}") for day in (1, 2)] + [("large",)] * 2
    write_suite(tmp_path, "1110", tags=tags)
    printed = retort("leaderboard", "--by-tag", "--dir", tmp_path, "--format=csv").out
    rates = {row["tag"]: float(row["pass_rate"]) for row in csv.DictReader(io.StringIO(printed))}
    assert rates == {"date:2026-01": 1, "large": 0.5, "small": 1}


@pytest.mark.parametrize(
    "stacks", [[], ["e"], ["1"], ["000000"] * 2, ["111111"] * 3, ["100000", "eeeeee", "cc1111"]]
)
def test_thin_data_gives_an_answer_in_every_format(tmp_path, stacks):
    for number, outcomes in enumerate(stacks):
        write_suite(tmp_path, outcomes, model=f"<b>{number}", cost=(0, None, 1)[number])
    for format in ("text", "markdown", "csv", "html", "json"):
        printed = retort("leaderboard", "--by-tag", "--dir", tmp_path, "--format", format)
        words = (printed.out + printed.err).lower().replace("%", " ").replace("$", " ").split()
        assert words and not {"nan", "inf"} & set(words)
        assert format != "html" or "<b>" not in printed.out
    assert len(printed.json["leaderboard"]) == len(stacks)


def test_other_commands_lead_with_the_suite_and_keep_their_data(tmp_path):
    write_suite(tmp_path, "1" * 10 + "00", model="large", cost=2)
    write_suite(tmp_path, "1" * 3 + "0" * 9, model="small")
    for command, opening, key, rows in (
        ("best", "large clearly passes more often than small", "best", 10),
        ("compare --by=model", "large clearly passes most often", "levels", 24),
    ):
        words = [*command.split(), "--dir", tmp_path]
        text = retort(*words).out
        assert text.startswith(opening) and "t011" not in text
        assert "t011" in retort(*words, "--all").out
        assert len(retort(*words, "--format=json").json[key]) == rows
        assert retort(*words, "--format=csv").out.startswith("task,")
    said = retort("best", "--dir", tmp_path).words
    assert "1 stack passes at least 80% of the 12 shared tasks. The cheapest per pass is l" in said
    report = retort("report", "--dir", tmp_path).out
    assert report.index("**Use large.**") < report.index("large clearly") < report.index("t000")


def test_pytests_summary_of_a_suite_is_the_leaderboard(tmp_path):
    project = Project(tmp_path / "project")
    for number in range(6):
        project.write(f"suite/{number}/task.yaml", TASK.replace("greet\n", f"greet-{number}\n"))
        project.write(f"suite/{number}/checks/test_greet.py", CHECK)
    project.matrix(tasks=["./suite"], limits={"total_cost_usd": 2})
    output = project.run().output
    assert "agent=mine passes 100% of 2 tasks, at $1.00 a pass." in output
    assert "Not run: 4 of 6 cells." in output
