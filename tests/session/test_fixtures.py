"""The record is built from what the fixtures returned."""

import pytest

pytestmark = pytest.mark.slow

SWAPS = """
    from dataclasses import replace

    @pytest.fixture
    def retort_cell(retort_cell):
        other = {"small": "big", "big": "small", "low": "high", "high": "high"}
        return replace(retort_cell, {0}=other[retort_cell.{0}])
""".replace("{0}", "FACTOR")
ECHOES = """
    from pytest_retort import Agent, Attempt

    class Echo(Agent):
        name, takes_model, factors = "echo", True, ("model", "effort")

        def run(self, job):
            with open("started", "a") as file:
                print(job.cell.model, job.cell.effort, file=file)
            (job.workspace.path / "greeting").write_text("hello")
            return Attempt()

    def pytest_retort_agents():
        return [Echo()]
"""


def test_a_changed_model_is_recorded_as_it_ran_and_resume_finds_it(project, parallel):
    project.add_to_conftest(ECHOES + SWAPS.replace("FACTOR", "model"))
    project.matrix(factors={"agent": "echo", "model": ["small", "big"]})
    project.run("-k", "small", *parallel)

    assert project.started() == ["big None"]
    ((model, factors),) = project.column("model", "factors")
    assert model == "big" and '"small"' in factors
    assert project.junit()[0].find(".//property[@name='model']").get("value") == "big"

    assert project.run("--retort-resume").code == 0
    assert project.run("--retort-resume").code == 0
    assert project.started() == ["big None", "small None"]


def test_a_run_is_not_taken_for_the_cell_whose_levels_a_fixture_gave_it(project):
    project.add_to_conftest(ECHOES + SWAPS.replace("FACTOR", "effort"))
    project.matrix(factors={"agent": "echo", "model": "big", "effort": ["low", "high"]})
    project.run("-k", "low")
    project.run("--retort-resume")
    assert project.started() == ["big high", "big high"]


def test_an_override_of_the_attempt_changes_the_row_and_the_archive(project):
    project.add_to_conftest("""
        from dataclasses import replace

        @pytest.fixture
        def retort_attempt(retort_cell, retort_workspace, retort_attempt):
            (retort_workspace.path / "note").write_text("added")
            if retort_cell.replicate == 2:
                raise ValueError("my own bug")
            return replace(retort_attempt, usage=replace(retort_attempt.usage, cost_usd=7))
    """)
    project.matrix(replicates=2)
    project.run()

    assert project.column("status", "cost_usd", "archived") == [("passed", 7, 1), ("error", 1, 1)]
    assert len(list(project.path.glob(".retort/runs/*/work/note"))) == 2


def test_a_second_try_with_another_model_is_not_bought_again(project):
    project.add_to_conftest("""
        from dataclasses import replace

        @pytest.fixture
        def retort_cell(retort_cell):
            return replace(retort_cell, model="big") if retort_cell.earlier else retort_cell
    """)
    project.agent("[ $RETORT_ATTEMPT = 1 ] || solve")
    project.matrix(factors={"model": "small"}, attempts=2)
    project.run()
    assert project.run("--retort-resume").code == 0
    assert project.column("model", "status") == [("small", "failed"), ("big", "passed")]
