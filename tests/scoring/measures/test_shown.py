import pytest

from pytest_retort.scoring.measures.static import measure_folder
from tests.support.commands import retort
from tests.support.measures import SAMPLES
from tests.support.runs import make_score, write_run
from tests.support.scoring import write_files


@pytest.fixture
def results(tmp_path):
    work = write_files(tmp_path / "work", {"a.py": SAMPLES["python"].function(17)})
    score = make_score(measures=measure_folder(work, "python"))
    write_run(tmp_path / "results", score=score, id="the-run")
    return tmp_path / "results"


@pytest.mark.parametrize("command", [["show", "the-run"], ["records"]])
def test_the_figures_are_shown(results, command):
    shown = retort(*command, "--dir", results).words
    for figure in ("source lines 20", "highest complexity 18", "maintainability 0.79"):
        assert figure in shown
    assert "code quality" not in shown


def test_show_says_why_a_figure_is_missing(results):
    shown = retort("show", "the-run", "--dir", results).words
    assert "Not measured (code_quality, lint_findings, lint_per_kloc): a linter can run" in shown


def test_the_reports_table_of_runs_has_the_scores(results):
    report = retort("report", "--dir", results, "--format", "markdown").words
    table = report.partition("## Runs")[2]
    assert "| maintainability |" in table
    assert "| 0.79 |" in table
