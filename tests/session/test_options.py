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
