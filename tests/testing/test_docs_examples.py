"""The examples on the agents' pages."""

import subprocess
import sys

import pytest

from pytest_retort.matrix.load import load_matrix
from pytest_retort.running.registry import load_registry
from tests.support.hermetic import real_agents
from tests.support.manual import examples


def test_the_profiles_load(tmp_path):
    (tmp_path / "matrix.yaml").write_text(examples("docs/agents.md", "yaml")[0])
    cells = load_matrix(tmp_path / "matrix.yaml", load_registry().known_names()).cells
    models = ["gpt-5.6-terra", "claude-opus-5", "us.anthropic.claude-opus-5", None]
    assert [cell.model for cell in cells] == models


def test_the_script_runs():
    exec(examples("docs/extending.md#The scripted model", "python")[0], {})


@pytest.mark.slow
def test_the_suite_can_be_subclassed(tmp_path, monkeypatch):
    real_agents(monkeypatch, "codex")
    [example] = examples("docs/extending.md#Testing an agent of your own", "python")
    (tmp_path / "test_mine.py").write_text(example)
    command = [sys.executable, "-m", "pytest", "-k", "test_effort or test_tools_denied"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "1 passed, 1 skipped" in done.stdout, done.stdout
