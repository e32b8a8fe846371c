"""The examples on the agents' pages."""

import re
import subprocess
import sys

import pytest

from pytest_retort.matrix.load import load_matrix
from pytest_retort.running.registry import load_registry
from tests.support.hermetic import real_agents
from tests.support.programs import PROJECT


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (PROJECT / "docs" / page).read_text(), re.DOTALL)


def test_the_profiles_load(tmp_path):
    (tmp_path / "matrix.yaml").write_text(examples("agents.md", "yaml")[0])
    cells = load_matrix(tmp_path / "matrix.yaml", load_registry().known_names()).cells
    models = ["gpt-5.6-terra", "claude-opus-5", "us.anthropic.claude-opus-5", None]
    assert [cell.model for cell in cells] == models


def test_the_script_runs():
    exec(examples("scripted-model.md", "python")[0], {})


@pytest.mark.slow
def test_the_suite_can_be_subclassed(tmp_path, monkeypatch):
    real_agents(monkeypatch, "codex")
    (tmp_path / "test_mine.py").write_text(examples("scripted-model.md", "python")[1])
    command = [sys.executable, "-m", "pytest", "-k", "test_effort or test_tools_denied"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "1 passed, 1 skipped" in done.stdout, done.stdout
