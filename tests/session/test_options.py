import pytest

pytestmark = pytest.mark.slow


def test_it_needs_neither_xdist_nor_the_cache(project):
    assert project.run("-p", "no:xdist", "-p", "no:cacheprovider").code == 0


def test_options_have_ini_keys_which_the_command_line_beats(project):
    project.write(
        "pytest.ini",
        "[pytest]\nretort_dir = results\nretort_replicates = 2\nretort_experiment = nightly",
    )
    project.run(
        "--retort-experiment=mine", "--retort-matrix", "../m.yaml", cwd=project.path / "greet"
    )
    assert [row["experiment"] for row in project.rows("results")] == ["mine", "mine"]


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="native TOML came with pytest 9")
def test_ini_keys_may_be_toml_numbers_and_booleans(project):
    keys = "retort_replicates = 3\nretort_budget = 1.5\nretort_skip_missing = true"
    project.write("pyproject.toml", f"[tool.pytest]\n{keys}")
    output = project.run("--retort-plan").output
    assert "3 cells would run" in output and "budget: $1.50" in output


def test_a_projects_fault_timeout_does_not_kill_a_paid_run(project):
    settings = "faulthandler_timeout = 0.5\nfaulthandler_exit_on_timeout = true"
    project.write("pytest.ini", f"[pytest]\n{settings}")
    project.agent("sleep 1; solve")
    assert project.run().code == 0
