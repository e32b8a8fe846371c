import re
from importlib.metadata import version

import pytest

from pytest_retort.reports.result_plots import cost_against_time
from pytest_retort.store.cells import cell_results
from tests.support.commands import retort
from tests.support.runs import add_transcript, make_run, make_score, shell, write_run


@pytest.fixture
def results(tmp_path):
    for replicate in (1, 2, 3):
        for model, seconds in (("small", 10), ("large", 100)):
            folder = write_run(
                tmp_path,
                id=f"{model}-{replicate}",
                model=model,
                replicate=replicate,
                seconds=seconds + replicate,
                task_description="A shelf of books.",
            )
            add_transcript(folder, shell(f"echo {model}-step-{replicate}"))
    return tmp_path


def test_markdown_has_every_part_and_its_plots_beside_it(results):
    retort("report", "--dir", results, "-o", results / "out" / "report.md")
    text = (results / "out" / "report.md").read_text()
    for expected in (
        "6 runs of 1 task in 1 experiment, on 2026-03-01. They cost $6.00 in all.",
        "## books\n\nA shelf of books.",
        "[Bash] echo small-step-1",
        "[Bash] echo large-step-3",
        *("### What to pick", "### By model", "### Effects of model", "## Harness friction"),
        "](report-plots/1.svg)",
    ):
        assert expected in text
    assert (results / "out" / "report-plots" / "1.svg").read_text().startswith("<svg")


@pytest.mark.parametrize("format", ["markdown", "html", "text", "json", "csv"])
@pytest.mark.parametrize(
    "runs",
    [
        [],
        [{}],
        [{"status": "failed"}, {"status": "failed", "model": "large"}],
        [{"cost": None}, {"cost": None, "model": "large"}],
        [{"cost": 0, "seconds": 0}, {"cost": 0, "model": "large"}, {"cost": 0, "seconds": None}],
        [{"status": "error", "started_at": None}, {"status": "running", "result": None}],
    ],
)
def test_thin_data_gives_a_report_with_no_nan(tmp_path, runs, format):
    for fields in runs:
        write_run(tmp_path, **fields)
    printed = retort("report", "--dir", tmp_path, "--format", format)
    shown = re.sub(r"(?s)<script.*?</script>", "", printed.out)
    words = (shown + printed.err).lower().replace("%", " ").replace('"', " ").split()
    assert words
    assert not {"nan", "$nan", "nan×", "inf"} & set(words)


def test_notes_stand_under_what_they_name(results):
    notes = results / "notes"
    notes.mkdir()
    for name in ("index", "books", "small-1", "large-2"):
        (notes / f"{name}.md").write_text(f"On **{name}**.")
    text = retort("report", "--dir", results, "--notes", notes).out
    assert "On **index**.\n\n## Leaderboard" in text
    assert "A shelf of books.\n\nOn **books**." in text
    assert "### The fastest pass\n\nOn **small-1**." in text
    assert "### Run large-2\n\nOn **large-2**." in text

    (notes / "boks.md").touch()
    assert "books.md?" in retort("report", "--dir", results, "--notes", notes, code=4).err


def test_a_tool_that_was_not_used_is_told_from_one_that_did_not_help(tmp_path):
    write_run(tmp_path, tooling="none")
    for tooling, used in (("beads", False), ("graph", True), ("graph", False), ("lint", None)):
        write_run(tmp_path, tooling=tooling, tool_used=used)
    text = retort("report", "--dir", tmp_path).words
    assert "beads was not used in 1 run" in text
    assert "graph was used in 1 of the 2 runs" in text
    assert "Whether lint was used is unknown" in text


def test_the_front_holds_the_passes_that_none_beats():
    points = [(1, 9), (2, 9), (3, 4), (3, 5), (8, 0), (9, 0)]
    runs = [make_run(duration_seconds=seconds, cost_usd=cost) for seconds, cost in points]
    runs.append(make_run(status="failed", duration_seconds=1, cost_usd=0))
    (plot,) = cost_against_time(cell_results(runs))
    front = {dot["link"]: dot["label"] for dot in plot.spec["data"]["values"] if dot["is_front"]}
    assert front == {f"#run-{runs[n].id}": letter for n, letter in ((0, "A"), (2, "B"), (4, "C"))}
    assert "A: small, python.\nB:" in plot.caption


def test_a_model_that_ended_without_writing_anything_is_marked(tmp_path):
    idle = write_run(tmp_path, "failed", seconds=0.4, score=make_score(met=False, lines=0))
    write_run(tmp_path, "failed", score=make_score(met=False, lines=80))
    write_run(tmp_path, "failed", model=None, agent="noop", score=make_score(met=False, lines=0))
    assert "Wrote nothing (1 run)" in retort("report", "--dir", tmp_path).words
    assert "model's server" in retort("show", idle.path.name, "--dir", tmp_path).words


def test_the_answer_comes_first_and_failures_say_why(results):
    for _ in range(2):
        write_run(results, "failed", model="large")
    text = retort("report", "--dir", results).out
    parts = ("What to pick", "By model", "| failed | 2 | unmet: R1 |", "Records", "with no runs")
    assert sorted(parts, key=text.index) == list(parts)
    assert "Time and cost" not in text  # printed Markdown has no plots


def test_many_runs_get_a_dot_for_each_stack():
    runs = [make_run(model=m, duration_seconds=s, cost_usd=1) for m in "ab" for s in range(1, 50)]
    (plot,) = cost_against_time(cell_results(runs))
    assert [(dot["colour"], dot["x"]) for dot in plot.spec["data"]["values"]] == [
        ("a", 25),
        ("b", 25),
    ]


def test_the_command_helps_with_near_misses(results):
    assert retort("--version").out == f"retort {version('pytest-retort')}\n"
    assert "--where FACTOR=LEVEL" in retort("best", "--language", "go", code=2).err
    assert len(retort("export", "--dir", results, "--where=Model=Small").out.splitlines()) == 4


def test_an_agent_that_only_follows_from_the_model_gets_no_section(tmp_path):
    write_run(tmp_path, model="a", agent="x")
    write_run(tmp_path, model="b", agent="y")
    text = retort("report", "--dir", tmp_path).out
    assert "By model" in text and "By agent" not in text
