"""Another scorer, and a cell with no language, go through the same steps."""

from dataclasses import replace

from pytest_retort import Agent, Attempt, Cell, Profile, RequirementResult, Score, Task
from pytest_retort.running.registry import load_registry
from pytest_retort.store.database import Store
from pytest_retort.values.cell import SandboxSettings
from tests.support.once import run_once


class Writer(Agent):
    name = "writer"

    def run(self, job):
        job.box.run(["sh", "-c", "cat > answer"], input=job.workspace.prompt, timeout=60)
        return Attempt()


class AnswerScorer:
    def check(self, cell):
        pass

    def fingerprint(self, cell):
        return {"answer": "1"}

    def score(self, cell, workspace, attempt, folder, redactor):
        answer = (workspace.path / "answer").read_text()
        met = "Say 42." in answer and "Language" not in answer
        result = RequirementResult(id="R1", text="It answers.", met=met)
        return Score(tests_required=False, requirements=(result,))


def run_without_language(tmp_path, **changes):
    cell = Cell(
        task=Task(name="answer", prompt="Say 42.", folder=tmp_path / "task"),
        profile=Profile(name="writer", kind="writer"),
        language=None,
        sandbox=SandboxSettings(name="local"),
    )
    run_once(
        cell, tmp_path / "out", replace(load_registry(), agents={"writer": Writer()}, **changes)
    )
    with Store(tmp_path / "out", create=True) as store:
        store.sync()
        (run,) = store.runs()
    return run


def test_a_cell_with_no_language_is_scored_by_another_scorer(tmp_path):
    run = run_without_language(tmp_path, scorer=AnswerScorer())
    assert (run.status, run.language, run.versions) == ("passed", None, {})


def test_our_own_scorer_refuses_it_before_the_agent_starts(tmp_path):
    run = run_without_language(tmp_path)
    assert run.status == "error" and "needs a language" in run.reason and not run.archived
