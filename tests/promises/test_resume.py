"""An experiment that a release began goes on without buying anything again."""

import shutil
from pathlib import Path

import pytest

from tests.support.project import Project

pytestmark = pytest.mark.slow


def test_an_experiment_of_release_1_resumes(tmp_path):
    project = Project(tmp_path / "project")
    shutil.rmtree(project.path)
    shutil.copytree(Path(__file__).with_name("release-1-experiment"), project.path)
    result = project.run("--retort-dir=results", "--retort-resume")

    rows = [(row["status"], row["cost_usd"]) for row in project.rows("results")]
    assert rows == [("passed", 2), ("failed", 2), ("passed", 2), ("passed", 2)]
    assert "Total spend: $2.00 in 1 launch" in result.output
    assert "2 verdicts kept, 1 to score from the archive, 1 to run" in result.output
