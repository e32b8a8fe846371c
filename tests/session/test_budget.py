import pytest

pytestmark = pytest.mark.slow


def test_a_budget_holds_across_a_resume_and_the_run_is_balanced(project):
    project.agent("solve; spend 1")
    project.matrix(factors={"mood": ["a", "b"]}, replicates=2, limits={"total_cost_usd": 50})
    assert project.run("--retort-replicates=1").code == 0
    result = project.run("--retort-resume", "--retort-budget=2")

    assert project.started() == ["a 1 1", "b 1 1"]
    assert sorted(project.cases().values()) == ["passed", "passed", "skipped", "skipped"]
    assert result.code == 1
    assert "the budget of $2.00 is spent" in result.output and "Total spend" in result.output


def test_a_budget_stops_cells_that_are_running(project):
    project.agent("spend 3; sleep 600")
    project.matrix(replicates=3)
    project.run("--retort-budget=5", "-n", "2")
    assert project.column("status", "cost_usd") == [("interrupted", 3), ("interrupted", 3)]
    assert sorted(project.cases().values()) == ["error", "error", "skipped"]


def test_the_default_budget_lets_a_cell_finish_but_starts_no_more(project):
    project.agent("spend 25; sleep 1; solve")
    project.matrix(replicates=2)
    result = project.run()
    assert project.column("status") == ["passed"]
    assert result.code == 1 and "--retort-budget" in result.output


def test_errors_count_as_spend(project):
    project.agent("spend 15; exit 75")
    project.run("--retort-backoff=0")
    assert project.column("status") == ["error", "error"]


def test_a_cost_limit_fails_the_run(project):
    project.agent("solve; spend 3; sleep 600")
    project.matrix(limits={"cost_usd": 2})
    project.run()
    assert project.column("status", "ending", "cost_usd") == [("failed", "cost_limit", 3)]


def test_a_budget_is_refused_for_an_agent_whose_cost_cannot_be_known(project):
    project.add_to_conftest("""
        from pytest_retort import Agent, Attempt, Readiness

        class Mute(Agent):
            name = "mute"

            def inspect(self, cell):
                return Readiness(knows_cost=False)

            def run(self, job):
                return Attempt()

        def pytest_retort_agents():
            return [Mute()]
    """)
    project.matrix(factors={"agent": "mute"})
    result = project.run("--retort-budget=5")
    assert result.code == pytest.ExitCode.USAGE_ERROR
    assert "A budget cannot hold mute" in result.output
