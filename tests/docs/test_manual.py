"""The README and the pages that no other test runs."""

import os
import re
import runpy
import shutil
import subprocess
import sys

import pytest
import yaml

from pytest_retort.testing import ModelServer, PlaySolution, Say
from tests.support.hermetic import real_agents
from tests.support.manual import examples
from tests.support.programs import PROJECT, TOOLS, missing, need
from tests.support.project import Project
from tests.support.runs import write_suite
from tests.support.userfiles import commit, git, write

PAGES = [*PROJECT.glob("*.md"), *(PROJECT / "docs").glob("*.md")]
PATH_STEPS = "".join(
    examples("docs/your-repository.md", "sh") + examples("docs/read-the-answer.md", "sh")
)


def shell(script, cwd, **env):
    done = subprocess.run(
        ["bash", "-ec", script], cwd=cwd, env=os.environ | env, capture_output=True, text=True
    )
    print(done.stdout + done.stderr)
    return done


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    readme = (PROJECT / "README.md").read_text()
    assert [page.name for page in (PROJECT / "docs").glob("*.md") if page.name not in readme] == []


def test_the_reference_is_current():
    page = runpy.run_path(str(PROJECT / "scripts" / "write-reference"))["page"]()
    assert (PROJECT / "docs" / "reference.md").read_text() == page, "run scripts/write-reference"


@pytest.mark.slow
def test_the_demo_passes_and_calls_no_model(tmp_path):
    shutil.copytree(PROJECT / "examples", tmp_path / "examples")
    recipe = shell(f"make -n -s -C {PROJECT} -o .venv/runtime demo", tmp_path).stdout
    done = shell(recipe.replace(".venv/bin/", ""), tmp_path)

    assert done.returncode == 0
    assert "3 passed, 4 xfailed" in done.stdout and "No model was called." in done.stdout
    assert "12 passed, 6 xfailed" in done.stdout and "its figures are made up" in done.stdout
    report = (tmp_path / ".retort" / "demo" / "report.html").read_text()
    assert "<p class=warning>Scripted model (18 runs)" in report and "Best so far" in report


@pytest.mark.slow
def test_the_first_experiment(tmp_path, monkeypatch):
    real_agents(monkeypatch, "claude", "codex")
    (matrix,) = examples("docs/try-it.md", "yaml")
    (tmp_path / "models.yaml").write_text(matrix.replace("replicates: 3", "replicates: 1"))
    with ModelServer([PlaySolution(), Say()]) as server:
        script = "".join(examples("docs/try-it.md", "sh"))
        done = shell(script, tmp_path, **server.environment())

    assert done.returncode == 0
    assert re.findall(r"= (\d) passed", done.stdout) == ["1", "2", "2"]
    assert "gpt-5.6-luna" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_from_a_history_to_an_answer(tmp_path, monkeypatch):
    real_agents(monkeypatch, "claude", "codex")
    need("bwrap")
    repo, code = tmp_path / "shop", "def one():\n    return 1\n"
    test = "import shop\n\ndef test_one():\n    assert shop.one() == 1\n"
    commit(repo, {"shop.py": code, "test_shop.py": test, "AGENTS.md": "Be brief."})
    write(repo, {"shop.py": f"{code}\ndef double(n):\n    return 2 * n\n"})
    write(repo, {"test_shop.py": f"{test}\ndef test_double():\n    assert shop.double(2) == 4\n"})
    git(repo, "commit", "-am", "Add double(n), which returns twice its argument")
    suite, helps = examples("docs/your-repository.md", "yaml")
    (repo / "suite.yaml").write_text(suite)
    (repo / "helps.yaml").write_text(helps.replace("replicates: 2", "replicates: 1"))
    steps = PATH_STEPS
    steps += "pytest --retort-matrix=helps.yaml -n 2 && retort leaderboard --experiment helps"
    # The paid steps meet a scripted model too, which must learn the task that was just mined.
    scripted = "python -m pytest_retort.testing pytest"
    done = shell(re.sub("(?m)^pytest", scripted, f"retort init\n{steps}"), repo)

    assert done.returncode == 0
    assert "retort tasks mine . -o agent-tasks" in done.stdout and "1 ready" in done.stdout
    assert re.findall(r"= (\d) passed", done.stdout) == ["2", "2", "2"]
    assert "the winner is" in done.stdout and "tooling=without" in done.stdout
    assert "gpt-5.6-luna" in (repo / "report.html").read_text()


def test_the_readme_shows_only_steps_that_the_test_above_runs():
    shown = [line for line in examples("README.md", "sh")[1].splitlines() if line[0] != "#"]
    assert shown == [line for line in PATH_STEPS.splitlines() if "doctor" not in line]
    short, full = (examples(page, "yaml")[0] for page in ("README.md", "docs/your-repository.md"))
    assert yaml.safe_load(short) == yaml.safe_load(full)


@pytest.mark.slow
def test_the_example_fixture_and_hook(tmp_path):
    project = Project(tmp_path / "project")
    project.add_to_conftest(examples("docs/extending.md", "python")[0])
    project.agent("grep -q small HINT.md && solve")
    assert project.run().code == 0
    assert (project.path / "runs.log").read_text().startswith("greet passed None")


@pytest.mark.slow
def test_the_example_plugin_installs_and_adds_an_agent_and_a_measure(tmp_path, monkeypatch):
    source = (PROJECT / "examples" / "plugin" / "retort_example.py").read_text()
    assert examples("docs/extending.md", "python")[1] == source
    assert len(source.splitlines()) < 40
    install = f"uv pip install --python {sys.executable} --no-deps --target site"
    assert shell(f"{install} {PROJECT}/examples/plugin", tmp_path).returncode == 0
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))

    project = Project(tmp_path / "project")
    project.matrix(factors={"agent": "procrastinator"})
    assert project.retort("doctor", "m.yaml").code == 0
    project.run()
    ((status, measures),) = project.column("status", "measures")
    assert status == "failed" and yaml.safe_load(measures)["todos"] == 1


def test_actionlint_accepts_the_nightly_workflow(tmp_path):
    actionlint = TOOLS / "actionlint" / "bin" / "actionlint"
    if not actionlint.exists():
        missing("actionlint is not installed: see .ci/run")
    (tmp_path / "nightly.yml").write_text(examples("docs/ci.md", "yaml")[1])
    assert shell(f"{actionlint} nightly.yml", tmp_path).returncode == 0


@pytest.mark.slow
def test_a_worse_night_does_not_become_the_baseline(tmp_path):
    """The second night is run, on a suite of one small task. The others' runs are made up."""
    matrix, workflow = examples("docs/ci.md", "yaml")
    steps = {step.get("name"): step for step in yaml.safe_load(workflow)["jobs"]["agents"]["steps"]}
    project = Project(tmp_path)
    project.write("nightly.yaml", matrix)
    shutil.move(tmp_path / "greet", tmp_path / "agent-tasks" / "greet")
    commit(tmp_path, {"README.md": "The checkout."})
    results = tmp_path / ".retort"

    def step(name, night, **env):
        env |= {"GITHUB_RUN_NUMBER": str(night), "GITHUB_STEP_SUMMARY": f"summary-{night}.md"}
        return shell(steps[name]["run"], tmp_path, **env).returncode

    write_suite(results, ["111"], task="greet", experiment="night-1")
    assert step("Compare", 1, GATE="success") == 0
    with ModelServer([Say()]) as server:
        assert step("Run", 2, **server.environment()) == 1
    assert "pass_rate: expected at least 60%" in (tmp_path / "junit.xml").read_text()
    assert project.column("sandbox").count("bubblewrap") == 3
    assert step("Compare", 2, GATE="failure") == 1
    assert "Worse: the pass rate" in (tmp_path / "summary-2.md").read_text()
    write_suite(results, ["111"], task="greet", experiment="night-3", cost=2)
    assert step("Compare", 3, GATE="success") == 1
    assert "Worse in cost" in (tmp_path / "summary-3.md").read_text()


def test_the_matrix_page_shows_the_tooling_example_as_it_is():
    matrix = PROJECT / "examples" / "instructions" / "matrix.yaml"
    assert examples("docs/matrix.md#Tooling", "yaml") == [matrix.read_text()]
