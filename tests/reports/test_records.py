import random
from statistics import median

import pytest

from pytest_retort.reports.columns import Sizes
from pytest_retort.reports.marks import mixed_parts
from pytest_retort.values.attempt import Usage
from pytest_retort.values.score import Measurement
from tests.support.commands import retort
from tests.support.runs import make_run, make_score, write_run


def records(results, *options):
    found = retort("records", "--dir", results, "--format=json", *options).json
    return {record["record"]: record for record in found["records"]}, " ".join(found["notes"])


def test_the_records_are_passes_with_ratios_and_what_they_displaced(tmp_path):
    write_run(tmp_path, seconds=20, id="old")
    write_run(tmp_path, seconds=10, cost=2, id="fast", score=make_score(lines=100))
    write_run(tmp_path, seconds=500, cost=1, id="slow", score=make_score(lines=250))
    write_run(tmp_path, "failed", seconds=1)
    write_run(tmp_path, "error", seconds=900)
    found, notes = records(tmp_path)
    assert [(r["id"], r["displaced"]) for r in found.values()] == [("fast", "old"), ("slow", "old")]
    assert "The slowest took 50× the time, 0.50× the cost and 2.5× the lines" in notes
    assert "5 runs: 3 passed, 1 failed, 1 error." in notes
    assert "Tasks with no runs: rest-api-crud" in notes


def test_a_second_try_counts_both_tries_or_holds_no_record(tmp_path):
    write_run(tmp_path, "failed", seconds=100)
    write_run(tmp_path, seconds=1, launch=2, attempt=2, id="repaired")
    write_run(tmp_path, seconds=50, replicate=2, id="honest")
    write_run(tmp_path, seconds=2, replicate=3, attempt=2, id="half")
    found, notes = records(tmp_path)
    assert found["fastest"]["id"] == "honest"
    assert (found["slowest"]["duration_seconds"], found["slowest"]["marks"]) == (
        101,
        ["second try"],
    )
    assert "only a lower bound: 1 pass, from 2.0 s, run half" in notes


def test_an_unknown_or_partial_cost_is_never_the_cheapest(tmp_path):
    write_run(tmp_path, cost=None)
    write_run(tmp_path, usage=Usage(cost_usd=0.1, partial=True))
    write_run(tmp_path, cost=3, id="known")
    found, notes = records(tmp_path, "--by=cost")
    assert found["cheapest"]["id"] == "known"
    assert "Not ranked: 1 pass of unknown cost." in notes


@pytest.mark.parametrize(
    ("runs", "sentence"),
    [
        ([], "There are no runs"),
        ([{}], "no other pass"),
        ([{"status": "failed"}] * 2, "No run passed"),
        ([{"cost": None}] * 2, "No pass has a known cost"),
    ],
)
def test_thin_data_gives_a_sentence(tmp_path, runs, sentence):
    for fields in runs:
        write_run(tmp_path, **fields)
    assert sentence in retort("records", "--by=cost", "--dir", tmp_path).words


@pytest.mark.parametrize(
    ("fields", "mark"),
    [
        ({"read_hidden": ("checks/test_api.py",)}, "read hidden files"),
        ({"bench": {"scripted_model": "yes"}}, "scripted model"),
        ({"payer": "login"}, "list price"),
        ({"usage": Usage(cost_usd=1, partial=True)}, "partial usage"),
        ({"usage": Usage(cost_usd=1.2, reported_cost_usd=1.2, priced_cost_usd=1)}, "cost gap"),
        ({"status": "capped"}, "capped"),
    ],
)
def test_every_report_marks_a_doubtful_run(tmp_path, fields, mark):
    write_run(tmp_path, id="marked", **fields)
    for command in (["records"], ["show"], ["show", "marked"], ["report"], ["best"], ["effects"]):
        assert mark.capitalize() in retort(*command, "--dir", tmp_path).words


def test_a_small_cost_gap_is_no_mark(tmp_path):
    write_run(tmp_path, usage=Usage(cost_usd=1.05, reported_cost_usd=1.05, priced_cost_usd=1))
    assert records(tmp_path)[0]["fastest"]["marks"] == []


def test_a_mix_of_benches_is_named(tmp_path):
    write_run(tmp_path, bench={"limits": "a"}, versions={"agent": "1"})
    write_run(tmp_path, bench={"limits": "b"}, versions={"agent": "2"})
    assert "mix setups, which differ in: agent version and limits." in records(tmp_path)[1]


def test_what_a_level_explains_is_no_mix():
    runs = [
        make_run(language=name, launch_bench={"prompt": name}, versions={"toolchain": name})
        for name in ("go", "c")
    ]
    assert mixed_parts(runs) == []
    assert mixed_parts([*runs, make_run(imported_from="x")]) == ["the tool that ran them"]


def test_an_over_built_pass_is_plain_to_see(tmp_path):
    for seconds, lines in ((10, 190), (20, 210), (900, 2400)):
        score = make_score(lines=lines, measures={"files": Measurement(value=lines // 100)})
        write_run(tmp_path, seconds=seconds, score=score, id=f"lines-{lines}")
    printed = retort("records", "--dir", tmp_path).words
    assert "files 1 24" in printed
    assert "run lines-2400 (small, python), with 2,400 lines, or 12.0×" in printed
    assert "Over-built" in retort("show", "lines-2400", "--dir", tmp_path).words
    assert "Over-built" not in retort("show", "lines-210", "--dir", tmp_path).words


def test_size_is_against_the_median_of_the_other_passes_in_the_language():
    generator = random.Random(1)
    for amount in range(2, 9):
        runs = [make_run(lines=generator.randint(1, 6)) for _ in range(amount)]
        failure = make_run(lines=50, status="failed")
        sizes = Sizes([*runs, failure, make_run(lines=999, language="c")])
        for run in (*runs, failure):
            others = [other.lines for other in runs if other is not run]
            assert sizes.relative(run) == run.lines / median(others)


@pytest.fixture
def mixed(tmp_path):
    write_run(tmp_path, id="a", experiment="e-1", started_at="2026-03-01T23:59:59+00:00", seconds=1)
    late = {"started_at": "2026-03-02T00:00:00+00:00", "experiment": "e-10", "session": "two"}
    write_run(tmp_path, id="b", language="c", model="claude-opus-4-8", **late).log.touch()
    write_run(tmp_path, id="c", language="cpp", task="shop", **late)
    return tmp_path


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ("--task shop", "c"),
        ("--experiment e-1", "a"),
        ("--exclude-experiment e-1", "bc"),
        ("--session two", "bc"),
        ("--until 2026-03-01", "a"),
        ("--where language=c", "b"),
        ("--where language=c --where language=cpp --where model=small", "c"),
        ("--where model=opus-4.8", "b"),
        ("--with-log", "b"),
    ],
)
def test_filters_match_whole_names(mixed, options, ids):
    found = retort("show", "--dir", mixed, "--format=json", *options.split()).json
    assert "".join(run["id"] for run in found["runs"]) == ids
    assert found["notes"][0].startswith("Left out: ")


@pytest.mark.parametrize(
    ("options", "exists"),
    [
        ("--task book", "'books' and 'shop'"),
        ("--exclude-experiment e", "'e-1' and 'e-10'"),
        ("--where langauge=c", "Did you mean 'language'?"),
        ("--where language=go", "'c', 'cpp' and 'python'"),
        ("--until 2025-01-01", "from 2026-03-01 to 2026-03-02"),
    ],
)
def test_a_filter_that_matches_nothing_lists_what_exists(mixed, options, exists):
    assert exists in retort("records", "--dir", mixed, *options.split(), code=4).err


def test_a_faster_pass_that_was_left_out_is_named(mixed):
    _, notes = records(mixed, "--with-log")
    assert "Left out by --with-log, and would be the fastest: 1.0 s, run a" in notes


def test_another_model_explains_another_profile():
    def run(model, profile):
        return make_run(model=model, bench=profile, launch_bench={"profile": profile})

    assert mixed_parts([run("small", "a"), run("big", "b")]) == []
    assert mixed_parts([run("small", "a"), run("small", "b")]) == ["profile"]
