import json
import textwrap
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_retort.matrix.load import load_matrix
from pytest_retort.running.registry import load_registry
from pytest_retort.task.load import load_task
from pytest_retort.values.cell import Limits
from tests.support.programs import outside_data
from tests.support.userfiles import known_names, refusal

WORKSPACE = textwrap.dedent("""\
    experiment: {name: mine, visibility: public}
    factors:
      language: {levels: [go, cobol]}
      agent: {levels: [local, codex, never-run]}
      stack: {levels: [small, large]}
    responses: [code_quality]
    tasks: [{source: "local://only-go"}, {source: "local://a"}]
    playpen:
      replicates: 1
      timeout_minutes: 45
      stall_minutes: 0
      cost_limit_usd: 9
      stack_presets: stacks.yaml
      local_agents:
        local: {harness: hermes, model: server/other, thinking: low}
        never-run: {harness: unheard-of}
    evaluation: {model: opus-4.8, issue_tracker: beads}
    """)
FILES = {
    "design.csv": "run,language,agent,stack\n0,go,local,small\n1,c,codex,",
    "stacks.yaml": """
        serving: {port: 8080, hermes_bin: /opt/hermes, warm_timeout_s: 5}
        presets:
          small: {model: qwen, context_length: 4096, sampling: {top_k: 40}}
        """,
}
SMALL = "factors: {language: {levels: [go, c]}}\ntasks: [{source: 'local://a'}]\n"
ALL = Path("all")


def test_a_workspace_runs_the_cells_of_its_design(load):
    matrix = load(WORKSPACE.replace('{source: "local://only-go"}, ', ""), FILES)
    local, codex = matrix.cells
    assert (matrix.name, matrix.attempts, matrix.total_cost_usd) == ("mine", 2, 9)
    assert local.factors == {"language": "go", "agent": "local", "stack": "small"}
    assert (local.model, local.profile.base_url) == ("qwen", "http://127.0.0.1:8080/v1")
    assert local.profile.options == {
        "bin": "/opt/hermes",
        "context_length": "4096",
        "sampling": {"top_k": "40"},
    }
    assert (codex.language, codex.profile.kind, codex.profile.base_url) == ("c", "codex", None)
    assert local.limits == Limits(timeout_minutes=45, max_turns=7)
    assert (local.judge.profile.kind, local.judge.model) == ("claude-code", "claude-opus-4-8")


def test_what_has_no_effect_is_named_once(load):
    notes = "\n".join(load(WORKSPACE, FILES).notes)
    for words in [
        *["responses", "experiment.visibility", "evaluation.issue_tracker", "local.thinking"],
        *["serving.warm_timeout_s", "adds levels to language: c", "Only the first of `tasks`"],
    ]:
        assert notes.count(words) == 1, words
    assert "timeout_minutes" not in notes


def test_its_defaults_hold(load):
    matrix = load(SMALL.replace("//a", "//only-go"), design=ALL)
    assert [(cell.agent, cell.replicate) for cell in matrix.cells] == [
        ("claude-code", replicate) for replicate in (1, 2, 3)
    ]
    assert (matrix.cells[0].limits.max_turns, matrix.cells[0].judge.model) == (30, "haiku")
    assert load(SMALL + "evaluation: {enabled: false}", design=ALL).cells[0].judge is None


def test_the_playpens_model_comes_last(load):
    playpen = (
        "playpen: {model: gpt-1, replicates: 1, local_agents: {x: {harness: codex, model: m}}}"
    )
    assert load(SMALL + playpen, design=ALL).cells[0].model == "gpt-1"
    by_agent = SMALL.replace("language", "agent").replace("go, c", "x, codex")
    assert [cell.model for cell in load(by_agent + playpen, design=ALL).cells] == ["m", "gpt-1"]


def test_the_grid_is_not_expanded_until_the_user_chooses(load, tmp_path):
    results = {"results.csv": "language,cost_usd\ngo,1"}
    assert "no design CSV" in refusal(load, SMALL, results).problem
    assert len(load(SMALL, {"smoke.csv": "language\ngo"}).cells) == 3
    error = refusal(load, SMALL, {"design-b.csv": "language\nc"})
    assert "design-b.csv, smoke.csv" in error.problem
    assert "--retort-design" in error.cure
    assert load(SMALL, design=tmp_path / "design-b.csv").cells[0].language == "c"


@pytest.mark.parametrize(
    ("design", "words"),
    [
        ("language,agent,stack\ngo,codex,small", "cannot apply `context_length`"),
        ("language,agent,stack,model\ngo,local,small,server/llama", "serves qwen"),
    ],
)
def test_a_preset_that_cannot_be_applied_is_refused(load, design, words):
    error = refusal(load, WORKSPACE, {**FILES, "design.csv": design})
    assert words in error.problem
    assert (error.place.file.name, error.place.line) == ("stacks.yaml", 3)


def beside(*ids):
    listed = [{"id": name, "requirement": "Theirs."} for name in ids]
    return {"REQUIREMENTS.json": json.dumps({"requirements": listed})}


def test_requirements_beside_it_go_to_the_judge_and_never_replace_a_check(load):
    def requirements(text, *ids):
        return load(text, beside(*ids), design=ALL).cells[0].task.requirements

    assert [(item.id, item.text) for item in requirements(SMALL, "A")] == [("A", "Theirs.")]
    bundled = SMALL.replace("local://a", "bundled://rest-api-crud")
    ours = load_task("rest-api-crud").requirements
    assert requirements(bundled, *(item.id for item in ours)) == ours
    *kept, added = requirements(bundled, "R1")
    assert (tuple(kept), added.id, added.checks) == (ours, "workspace-R1", ())


@pytest.mark.parametrize(
    ("folder", "cells"),
    [
        ("experiment-13", 36),
        ("experiment-15-sonnet5/rest-api", 15),
        ("experiment-28-rebaseline-sampling/bookshop", 24),
        ("experiment-45-graphify-local/catalog", 9),
        ("experiment-46-opus5/brazil", 13),
        ("experiment-5", 36),
        ("experiment-51-codex-judge-smoke", 1),
        ("experiment-55-terra-vs-opus5-effort/bookshop", 40),
        ("experiment-55-terra-vs-opus5-effort/brazil", 20),
        ("experiment-57-factual-gate/brazil", 6),
    ],
)
def test_the_published_experiments_load(folder, cells):
    real, stand_ins = load_registry().known_names(), known_names()
    known = replace(real, tools=stand_ins.tools, agents={**stand_ins.agents, **real.agents})
    assert len(load_matrix(outside_data(f"retort/{folder}/workspace.yaml"), known).cells) == cells
