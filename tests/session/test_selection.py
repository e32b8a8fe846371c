"""Choosing cells on the command line."""

import subprocess
import sys

import pytest

from tests.support.programs import PROJECT

pytestmark = pytest.mark.slow


def collected(result):
    return [line for line in result.output.splitlines() if line.startswith("m.yaml::")]


def test_only_the_matrix_is_collected_and_only_when_asked(project):
    project.write("tests/test_mine.py", "def test_mine(): pass")
    project.matrix(factors={"mood": ["a b/é:c"]})
    with_matrix = project.run("--collect-only", "-q", "tests")
    assert collected(with_matrix) == ["m.yaml::greet[agent=mine,mood=a%20b%2F%C3%A9%3Ac,rep=1]"]
    assert "test_mine" not in with_matrix.output
    assert not (project.path / ".retort").exists()

    project.agent("solve; echo 'def test_archived(): assert 0' > test_archived.py")
    assert project.run("--retort-dir=results", "-k", "mood='a b/é:c'").code == 0
    plain = project.run("-q", matrix=None)
    assert plain.code == 0 and "1 passed" in plain.output


def test_a_plain_run_imports_nothing_on_our_account(tmp_path):
    (tmp_path / "test_modules.py").write_text(
        "import sys\ndef test_modules():\n    open('modules', 'w').write(' '.join(sys.modules))"
    )

    def modules(*args):
        subprocess.run([sys.executable, "-m", "pytest", *args], cwd=tmp_path, check=True)
        return set((tmp_path / "modules").read_text().split())

    ours = {"pytest_retort", "pytest_retort.plugin", "pytest_retort.hookspecs"}
    assert modules() - modules("-p", "no:retort") == ours


def test_node_ids_markers_and_keywords_select_exactly(project, parallel):
    project.matrix(factors={"mood": ["high", "xhigh", "low"]}, replicates=2)
    project.run(*parallel, "m.yaml::greet[agent=mine,mood=low,rep=2]")
    project.run(*parallel, "-m", "retort(mood='xhigh', rep=1)")
    project.run(*parallel, "-k", "high and rep=2")
    assert project.started() == ["low 2 1", "xhigh 1 1", "high 2 1"]


def test_last_failed_runs_only_recorded_failures(project, parallel):
    project.write("test_other.py", "def test_other(): assert 0")
    project.agent('[ $RETORT_FACTOR_MOOD = good -o -e "$HERE/mended" ] && solve')
    project.matrix(factors={"mood": ["good", "bad"]})
    project.run(matrix=None)
    assert "nothing runs" in project.run("--lf", *parallel).output
    assert project.started() == []

    project.run()
    project.write("mended", "")
    project.run("--lf", *parallel)
    project.run("--lf", *parallel)
    assert project.started() == ["good 1 1", "bad 1 1", "bad 1 1"]


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["--setup-only"], "--setup-only"),
        (["--setup-plan"], "--setup-plan"),
        (["--dist", "each", "-n", "2"], "--dist each"),
        (["--looponfail"], "--looponfail"),
        (["-k", "mine", "and", "opus"], "in quotes"),
        (["-k", "efort=low"], "no factor 'efort'"),
        (["m.yaml::greet[rep=9]"], "has no cell"),
        (["--retort-budget=lots"], "--retort-budget is 'lots'"),
        (["--retort-resume=maybe"], "changed"),
        (["--retort-replicates=0"], "from 1 up"),
        (["--retort-source=nonsense"], "TASK=FOLDER"),
    ],
)
def test_what_would_buy_the_wrong_cells_is_refused(project, args, said):
    result = project.run(*args)
    assert result.code == pytest.ExitCode.USAGE_ERROR
    assert said in result.output
    assert project.started() == []


def test_a_typo_in_the_matrix_names_file_line_and_cure(project):
    project.write("m.yaml", "tasks: [./greet]\nreplicate: 2\n")
    result = project.run("-n", "2")
    assert result.code == pytest.ExitCode.USAGE_ERROR
    assert "m.yaml:2" in result.output and "replicates" in result.output


def test_a_fixture_that_multiplies_cells_is_refused(project):
    project.add_to_conftest("""
        @pytest.fixture(autouse=True, params=[1, 2])
        def twice():
            pass
    """)
    assert "multiplies the cells" in project.run().output
    assert project.started() == []


def test_a_matrix_in_another_folder_keeps_its_conftest(project, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    result = project.run("-n", "1", "-v", matrix=project.path / "m.yaml", cwd=elsewhere)
    assert result.code == 0
    assert "m.yaml::greet[agent=mine,rep=1]" in result.output
    assert (elsewhere / ".retort" / "results.db").exists()


@pytest.mark.parametrize("workers", [(), ("-n", "1")])
def test_only_the_matrixs_own_conftests_must_import(project, workers):
    project.write("pytest.ini", "[pytest]\ntestpaths = tests")
    project.write("tests/conftest.py", "import the_project_itself")
    assert project.run(*workers).code == 0

    project.add_to_conftest("import the_project_itself")
    assert project.run(*workers).code == pytest.ExitCode.USAGE_ERROR
    assert len(project.started()) == 1


def test_the_default_results_folder_keeps_out_of_git_and_the_summary_says_what_next(project):
    assert "Next: retort report" in project.run().output
    assert "retort report --dir 'to publish'" in project.run("--retort-dir=to publish").output
    assert (project.path / ".retort/.gitignore").read_text() == "*\n"
    assert not (project.path / "to publish/.gitignore").exists()


def test_the_plan_of_exp55_resolves_agents_and_starts_nothing(project, monkeypatch):
    from tests.support.hermetic import real_agents

    real_agents(monkeypatch, "claude", "codex")
    matrix = PROJECT / "exp55.yaml"
    plan = project.run("--retort-plan", "-n", "2", "-k", "python and opus", matrix=matrix)
    rows = [line.split() for line in plan.output.splitlines() if ",rep=" in line]

    assert plan.code == 0 and "15 of 60 cells" in plan.output
    assert len(rows) == 15
    assert {tuple(row[1:4]) for row in rows} == {("claude-code", "claude-opus-5", "key")}
    assert not (project.path / ".retort").exists()


def test_a_marker_takes_a_level_in_any_case_and_names_one_that_no_cell_has(project):
    project.matrix(factors={"prompt": ["TDD", "none"]})
    plan = project.run("--retort-plan", "-m", "not retort(prompt='TDD') or retort(prompt='tbd')")
    assert "1 cell would run" in plan.output
    assert "-m: no cell has prompt='tbd'" in plan.output
