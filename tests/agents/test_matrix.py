"""Both real CLIs, through a real pytest run, into the store."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from pytest_retort.agents.costs.prices import request_cost
from pytest_retort.agents.logs.transcript import read_steps
from pytest_retort.testing import ModelServer, PlaySolution, Say, Shell
from pytest_retort.testing.server import DUMMY_KEY
from tests.support.agent_cells import calls, served_counts
from tests.support.commands import retort
from tests.support.hermetic import real_agents

pytestmark = pytest.mark.slow
PYTEST = [sys.executable, "-m", "pytest", "--retort-matrix=trial.yaml"]
MATRIX = """
tasks: [rest-api-crud]
factors: {model: [opus-5, gpt-5.6-terra], effort: [low, max]}
exclude: [{model: opus-5, effort: low}, {model: gpt-5.6-terra, effort: max}]
"""


@pytest.fixture(autouse=True)
def matrix(tmp_path, monkeypatch):
    real_agents(monkeypatch, "claude", "codex")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "trial.yaml").write_text(MATRIX)


def rows(columns):
    with closing(sqlite3.connect(".retort/results.db")) as database:
        return database.execute(f"select {columns} from runs order by model").fetchall()


def test_each_row_holds_what_the_server_served(tmp_path):
    with ModelServer([PlaySolution(), Shell("env"), Say()]) as server:
        env = {**os.environ, **server.environment()}
        done = subprocess.run([*PYTEST, "-n", "2"], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert rows("agent, model, effort, status, turns, cost_source") == [
        ("claude-code", "claude-opus-5", "max", "passed", 3, "reported"),
        ("codex", "gpt-5.6-terra", "low", "passed", 3, "priced"),
    ]
    figures = "input_tokens, cached_tokens, cache_write_tokens, output_tokens"
    for run_id, model, effort, cost, *tokens in rows(f"id, model, effort, cost_usd, {figures}"):
        replies = server.replies(model)
        assert tuple(tokens) == served_counts(server.served(model))
        assert cost == pytest.approx(sum(request_cost(model, r.served, {}) for r in replies))
        assert {request.effort for request in replies} == {effort}
        steps = read_steps(tmp_path / ".retort/runs" / run_id / "trajectory.json")
        assert calls(steps)[-1].target == "env"
    files = [path for path in (tmp_path / ".retort").rglob("*") if path.is_file()]
    assert not [path for path in files if DUMMY_KEY.encode() in path.read_bytes()]


def test_a_matrix_can_be_tried_for_free():
    command = [sys.executable, "-m", "pytest_retort.testing", *PYTEST, "-k", "opus"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "gave 2 replies" in done.stderr
    assert rows("status") == [("passed",)]


def test_a_row_keeps_the_sampling_and_context_that_it_ran_with(tmp_path):
    with ModelServer([Say()]) as server:
        local = {"kind": "openai", "base_url": server.environment()["OPENAI_BASE_URL"]}
        local |= {"model": "small", "sampling": {"temperature": 0.6}, "context_length": 64000}
        matrix = {
            "tasks": "rest-api-crud",
            "agents": {"local": local},
            "factors": {"agent": "local"},
        }
        (tmp_path / "trial.yaml").write_text(json.dumps(matrix))
        done = subprocess.run(PYTEST, capture_output=True, text=True)
    assert server.requests[0].body["temperature"] == 0.6
    [(run_id, settings)] = rows("id, settings")
    assert json.loads(settings) == {"temperature": "0.6", "context_length": "64000"}
    assert "temperature 0.6" in retort("show", run_id).words
    assert "wrote nothing" in done.stdout
