import math
from pathlib import Path

import pytest

from pytest_retort.matrix.value import Expectation, Fraction
from pytest_retort.values.attempt import Price
from pytest_retort.values.cell import Limits, McpServer, Profile, SandboxSettings, Tooling
from tests.support.userfiles import refusal

PLAIN = "tasks: a\nfactors: {model: gpt-5}\n"


def test_defaults(load):
    matrix = load(PLAIN)
    assert (matrix.total_cost_usd, matrix.retries, matrix.attempts) == (None, 2, 1)
    assert (matrix.expect, matrix.design, matrix.cells[0].judge) == (None, None, None)
    assert matrix.cells[0].limits == Limits(timeout_minutes=20, max_turns=7)
    assert matrix.cells[0].sandbox == SandboxSettings(name="auto")


def test_a_tasks_entry_beats_limits_which_beats_its_task_file(load):
    matrix = load("""
        tasks: [a, {source: only-go, timeout_minutes: 0.5, cost_usd: null}]
        factors: {model: gpt-5}
        limits: {timeout_minutes: 60, max_turns: none, cost_usd: 2,5, total_cost_usd: None}
        """)
    assert [cell.limits for cell in matrix.cells] == [
        Limits(timeout_minutes=60, cost_usd=2.5),
        Limits(timeout_minutes=0.5),
    ]
    assert matrix.total_cost_usd == math.inf


def test_the_experiments_settings(load, tmp_path):
    matrix = load("""
        name: 5.10
        tasks: a
        factors: {model: gpt-5}
        limits: {total_cost_usd: $500, wait_hours: 0}
        retries: 0
        attempts: 2
        workspace_root: work here
        expect: {pass_rate: 80%, cost_usd: 2}
        design: {fraction: 0.25}
        prices: {gpt-5: {input: 2, output: 12, cached: 0.2}, qwen: Free}
        sandbox: {name: docker, image: "x:1",
                  base_image: y, memory_mb: 512, cpus: 1.5, processes: 9}
        """)
    assert (matrix.name, matrix.total_cost_usd, matrix.wait_hours) == ("5.10", 500, 0)
    assert (matrix.retries, matrix.attempts, matrix.design) == (0, 2, Fraction(fraction=0.25))
    assert matrix.workspace_root == tmp_path / "work here"
    assert matrix.expect == Expectation(pass_rate=0.8, cost_usd=2)
    assert matrix.cells[0].prices == {
        "gpt-5": Price(input=2, output=12, cached=0.2),
        "qwen": Price(free=True),
    }
    assert matrix.cells[0].sandbox == SandboxSettings(
        name="docker", image="x:1", base_image="y", memory_mb=512, cpus=1.5, processes=9
    )


def test_the_command_line_beats_the_file(load):
    text = "tasks: [{source: a, replicates: 5}]\nfactors: {model: gpt-5}\nsandbox: {cpus: 2}"
    matrix = load(text, experiment="other", replicates=2, sandbox="Docker")
    assert [(cell.experiment, cell.replicate) for cell in matrix.cells] == [
        ("other", 1),
        ("other", 2),
    ]
    assert matrix.cells[0].sandbox == SandboxSettings(name="docker", cpus=2)
    assert "'local'" in refusal(load, text, sandbox="locl").cure
    assert "--retort-replicates" in refusal(load, text, replicates=0).problem


def test_a_folder_replaces_a_tasks_repository(load, tmp_path):
    text = "tasks: [a, b, c]\nfactors: {model: gpt-5}"
    files = {
        "b/task.yaml": "prompt: Do.\nseed: {repo: r, commit: 1234567}",
        "c/task.yaml": "extends: b",
    }
    matrix = load(text, files, sources={"b": tmp_path})
    assert [cell.task.repository_folder for cell in matrix.cells] == [None, tmp_path, tmp_path]
    assert "Unknown task" in refusal(load, text, sources={"bb": tmp_path}).problem
    assert "takes nothing" in refusal(load, text, sources={"a": tmp_path}).problem
    assert "no folder" in refusal(load, text, sources={"b": tmp_path / "absent"}).problem


def test_a_profile(load, tmp_path):
    matrix = load("""
        tasks: a
        x-common: &common {kind: Hermes, max_parallel: 1, price: free}
        factors: {agent: Local}
        agents:
          local:
            <<: *common
            model: qwen
            base_url: http://127.0.0.1:8080/v1
            env: {TOKEN: "${MY_TOKEN}"}
            pass_env: AWS_PROFILE
            mounts: [~/.aws, data]
            auth: key
            prepare: load qwen
            Context-Threshold: 0,9
            sampling: {Top_P: 0,95, top_k: 40}
        """)
    assert matrix.cells[0].model == "qwen"
    assert matrix.cells[0].profile == Profile(
        name="local",
        kind="hermes",
        folder=tmp_path,
        model="qwen",
        base_url="http://127.0.0.1:8080/v1",
        env={"TOKEN": "${MY_TOKEN}"},
        pass_env=("AWS_PROFILE",),
        mounts=(Path.home().resolve() / ".aws", tmp_path / "data"),
        auth="key",
        price=Price(free=True),
        max_parallel=1,
        prepare="load qwen",
        options={"context_threshold": "0.9", "sampling": {"top_p": "0.95", "top_k": "40"}},
    )


def test_a_profile_with_a_built_in_name_serves_the_models_that_pick_it(load):
    assert load(PLAIN + "agents: {Codex: {max_parallel: 2}}").cells[0].profile.max_parallel == 2


@pytest.mark.parametrize(
    ("judge", "kind", "model"),
    [
        ("claude-opus-4-8", "anthropic", "claude-opus-4-8"),
        ("{model: gpt-5}", "openai", "gpt-5"),
        ("{model: opus-4.8, agent: claude-code}", "claude-code", "claude-opus-4-8"),
        ("{model: qwen, base_url: 'http://127.0.0.1:1/v1'}", "openai", "qwen"),
        ("{agent: local}\nagents: {local: {kind: openai, model: qwen}}", "openai", "qwen"),
    ],
)
def test_the_judge(load, judge, kind, model):
    [cell] = load(f"{PLAIN}judge: {judge}").cells
    assert (cell.judge.profile.kind, cell.judge.model) == (kind, model)
    assert [requirement.id for requirement in cell.task.requirements] == ["R1"]


def test_a_users_own_tooling(load, tmp_path):
    text = """
        tasks: a
        factors: {model: gpt-5, tooling: [none, Beads, ours, folder, old]}
        tooling:
          ours:
            files: {CLAUDE.md: kit/new.md}
            remove: AGENTS.md
            mcp_servers:
              docs: {command: ./serve 'a b', args: [1], env: {K: v}}
              web: {url: "http://127.0.0.1:1/mcp"}
            setup: make index
            prompt: Use the docs.
          folder: {files: kit}
          old: {files: [gone/CLAUDE.md], ref: v1.10}
        """
    none, beads, ours, folder, old = load(text, {"kit/new.md": ""}).cells
    assert (none.own_tooling, beads.own_tooling, beads.tooling) == (None, None, "beads")
    assert ours.own_tooling == Tooling(
        name="ours",
        folder=tmp_path,
        files={"CLAUDE.md": tmp_path / "kit/new.md"},
        remove=("AGENTS.md",),
        mcp_servers=(
            McpServer(name="docs", command=("./serve", "a b", "1"), env={"K": "v"}),
            McpServer(name="web", url="http://127.0.0.1:1/mcp"),
        ),
        setup="make index",
        prompt="Use the docs.",
    )
    assert folder.own_tooling.files == {".": tmp_path / "kit"}
    assert old.own_tooling.files == {"CLAUDE.md": tmp_path / "gone/CLAUDE.md"}
    assert old.own_tooling.ref == "v1.10"
