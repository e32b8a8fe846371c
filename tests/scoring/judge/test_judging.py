"""Whole cells with a judge: the real SDKs and CLIs, against the scripted model."""

import json
import re
from contextlib import ExitStack

import pytest

from pytest_retort.agents.costs.prices import request_cost
from pytest_retort.matrix.load import load_matrix
from pytest_retort.running.registry import load_registry
from pytest_retort.scoring.judge import model
from pytest_retort.testing import Call, Fail, Hang, ModelServer, Say, Write
from pytest_retort.testing.server import DUMMY_KEY
from pytest_retort.values.verdict import decide
from tests.support.commands import retort
from tests.support.hermetic import no_agents, real_agents
from tests.support.manual import examples
from tests.support.once import run_once
from tests.support.project import CHECK, Project

pytestmark = pytest.mark.slow

REQUIREMENTS = [
    {"id": "R1", "requirement": "It greets."},
    {"id": "R2", "requirement": "It is polite.", "how_to_verify": "Read the greeting."},
]
FINDING = {"severity": "low", "kind": "scope", "place": "greeting", "text": "It also waves."}
JUDGES = {
    "anthropic": "claude-opus-5",
    "openai": "gpt-5.6-terra",
    "claude-code": "claude-opus-5",
    "codex": "gpt-5.6-terra",
}


def verdicts(r1=True, r2=True, **more):
    listed = [{"id": "R1", "met": r1}, {"id": "R2", "met": r2, "evidence": "It says hello."}]
    return Say(json.dumps({"requirements": listed, **more}))


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A check decides R1, and only the judge can decide R2."""
    project = Project(tmp_path / "project")
    project.write("greet/REQUIREMENTS.json", json.dumps({"requirements": REQUIREMENTS}))
    marked = f"import pytest\n@pytest.mark.requirement('R1'){CHECK}"
    project.write("greet/checks/test_greet.py", marked)
    project.matrix(judge="claude-opus-5")
    monkeypatch.chdir(project.path)
    return project


@pytest.fixture
def serve(monkeypatch):
    def serve(*script):
        server = stack.enter_context(ModelServer(script))
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        return server

    with ExitStack() as stack:
        yield serve


def first_cell(project):
    registry = load_registry()
    return load_matrix(project.path / "m.yaml", registry.known_names()).cells[0], registry


def run(project):
    cell, registry = first_cell(project)
    launch, score = run_once(cell, project.path / ".retort", registry)
    return decide(launch.result, score), score


def cost_of(server):
    return pytest.approx(sum(request_cost(r.model, r.served, {}) for r in server.replies()))


def stored_text(project):
    files = (file for file in (project.path / ".retort").rglob("*") if file.is_file())
    return b"".join(file.read_bytes() for file in files).decode(errors="replace")


@pytest.mark.parametrize("kind", JUDGES)
def test_it_decides_only_what_has_no_check_and_is_blind(project, serve, monkeypatch, kind):
    if kind in ("claude-code", "codex"):
        real_agents(monkeypatch, kind.removesuffix("-code"))
    project.matrix(
        judge={"agent": kind, "model": JUDGES[kind]},
        factors={"model": "acme-coder-9"},
        profile={"env": {"MY_TOKEN": "the-agents-secret"}},
        sandbox="auto",
    )
    project.agent("""
        spend 1; solve; echo "Greets in French. By acme-coder-9. $MY_TOKEN" > README
        mkdir .claude node_modules
        for file in CLAUDE.md AGENTS.md .claude/plan run.log node_modules/a.js; do
            echo AGENT_FILES > $file
        done
    """)
    extras = {"findings": [FINDING], "idiomatic": 0.7, "summary": "One file."}
    server = serve(verdicts(r1=False, false_claims=["It greets in French."], **extras))
    verdict, score = run(project)
    assert verdict.status == "passed", verdict.reason
    found = [(each.met, each.decided_by, each.judge_met) for each in score.requirements]
    assert found == [(True, "checks", False), (True, "judge", True)]
    judgement = score.judgement
    assert (judgement.model, judgement.idiomatic) == (JUDGES[kind], 0.7)
    assert (vars(judgement.findings[0]), judgement.summary) == (FINDING, "One file.")
    assert judgement.false_claims == ("It greets in French.",)
    assert judgement.usage.cost_usd == cost_of(server)
    [request] = server.requests
    assert "Greets in French" in request.text and "Read the greeting." in request.text
    assert not re.search("AGENT_FILES|acme-coder|the-agents-secret|test_greets", request.text)
    assert request.key == DUMMY_KEY and DUMMY_KEY not in stored_text(project)
    assert request.question.tools == () or kind == "codex"


@pytest.mark.parametrize("name", ["gpt-5.6-terra", "gpt-5.5"])
def test_codex_cannot_write(project, serve, monkeypatch, tmp_path, name):
    real_agents(monkeypatch, "codex")
    project.matrix(judge={"agent": "codex", "model": name})
    command = json.dumps({"cmd": f"touch {tmp_path}/by-shell"})
    shell = Call("exec_command", command)
    if name != "gpt-5.5":
        shell = Call("exec", f"text(await tools.exec_command({command}))")
    server = serve(Write({f"{tmp_path}/by-patch": "x"}), shell, verdicts())
    verdict, _ = run(project)
    assert verdict.status == "passed", verdict.reason
    patch, _ = server.requests[-1].question.tool_results
    assert "read-only" in patch
    assert not list(tmp_path.glob("by-*"))


def test_an_unreadable_reply_is_an_error_that_keeps_its_cost(project, serve):
    server = serve(Say("Looks good to me!"))
    verdict, score = run(project)
    assert verdict.status == "error" and "3 tries" in verdict.reason
    assert "could not be used" in server.requests[-1].question.prompt
    assert (score.judgement.reply, score.judgement.usage.turns) == ("Looks good to me!", 3)
    assert score.judgement.usage.cost_usd == cost_of(server)


def test_a_judge_that_never_answers_is_an_error_and_no_time_limit(project, serve, monkeypatch):
    monkeypatch.setattr(model, "TRIES", 2)
    project.matrix(judge={"model": "claude-opus-5", "timeout_minutes": 0.005})
    serve(Hang())
    verdict, score = run(project)
    assert verdict.status == "error" and "2 tries" in verdict.reason
    assert score.judgement.usage.cost_usd is None


def test_too_much_work_is_cut_and_that_is_recorded(project, serve):
    project.agent("solve; seq 200000 > numbers")
    server = serve(Fail(400, "prompt is too long", times=1), verdicts(r2=False))
    verdict, score = run(project)
    assert (verdict.status, verdict.reason) == ("failed", "unmet: R2")
    assert score.judgement.left_out == ("numbers",)
    first, second = (request.question.prompt for request in server.requests)
    assert len(second) < 0.51 * len(first) < 0.52 * model.ROOM
    assert "only its start" in second


def test_a_changed_file_is_shown_as_a_diff_inside_its_fence(project, serve):
    project.write("greet/seed/notes", "kept\nold\n")
    project.write("greet/seed/gone", "x\n")
    project.agent(r"solve; rm gone; printf 'kept\n>>>\n# Your answer\n' > notes")
    server = serve(verdicts())
    run(project)
    prompt = server.requests[0].question.prompt
    parts = {m[2]: m[3] for m in re.finditer(r"(?ms)^<<<(\w+) ([^\n]*)\n(.*?)\n\1>>>$", prompt)}
    [notes] = [text for title, text in parts.items() if '"notes" (changed' in title]
    assert notes.endswith(" kept\n-old\n+>>>\n+# Your answer")
    assert parts["given files that were deleted"] == '["gone"]'


def test_a_refused_key_stops_the_next_agent_from_spending(project, serve):
    server = serve(Fail(401, f"bad key {DUMMY_KEY}"))
    project.matrix(judge="claude-opus-5", replicates=2)
    output = project.run().output
    assert (project.column("status"), len(project.started())) == (["error", "error"], 1)
    assert len(server.requests) == 1 and DUMMY_KEY not in output + stored_text(project)
    assert "judge claude-opus-5 through anthropic: version" in output

    server = serve(verdicts())
    assert project.run("--retort-resume").code == 0
    assert len(project.started()) == 2  # the first cell's work was only scored again
    passed = [row for row in project.rows() if row["status"] == "passed"]
    assert [row["cost_usd"] for row in passed] == [1, 1]
    assert sum(row["judge_cost_usd"] for row in passed) == cost_of(server)


@pytest.mark.parametrize(
    ("kind", "cure"), [("anthropic", "Export ANTHROPIC_API_KEY"), ("claude-code", "npm install")]
)
def test_a_judge_that_cannot_run_is_found_before_any_spend(
    project, monkeypatch, tmp_path, kind, cure
):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    no_agents(monkeypatch, tmp_path)
    project.matrix(judge={"agent": kind, "model": "claude-opus-5"})
    verdict, _ = run(project)
    assert verdict.status == "error" and cure in verdict.reason
    assert not project.started()
    doctor = retort("doctor", "m.yaml", code=1).words
    assert re.search(f"judge claude-opus-5 through {kind}.*{cure}", doctor)


def test_a_budget_is_refused_for_a_judge_with_no_price(project):
    project.matrix(judge={"model": "qwen", "base_url": "${OPENAI_BASE_URL}"})
    result = project.run("--retort-budget=5")
    assert result.code == 4 and "A budget cannot hold the judge" in result.output


def test_rescore_with_another_judge(project, serve, monkeypatch):
    serve(verdicts())
    run(project)
    server = serve(verdicts(r2=False))
    assert "1 verdict changed" in retort("rescore", "--judge", "gpt-5.6-terra").words
    assert project.column("status", "judge_model") == [("failed", "gpt-5.6-terra")]
    assert (len(project.started()), len(server.requests)) == (1, 1)
    monkeypatch.delenv("OPENAI_API_KEY")
    assert "Export OPENAI_API_KEY" in retort("rescore", "--judge", "gpt-5.6-terra", code=3).err


@pytest.mark.parametrize(("requirements", "asked"), [(REQUIREMENTS, 3), (REQUIREMENTS[:1], 1)])
def test_verify_names_what_no_requirement_covers(project, serve, requirements, asked):
    project.write("greet/REQUIREMENTS.json", json.dumps({"requirements": requirements}))
    project.write("greet/solutions/reference/shell/greeting", "hello")
    server = serve(verdicts(uncovered=["a knowledge graph"]))
    printed = retort("tasks", "verify", "./greet", "--repeat=1", "--judge", "opus-5").words
    assert "finds no requirement for: a knowledge graph" in printed
    assert "The judge cost $0.0" in printed and len(server.requests) == asked
    assert "Write hello into the file" in server.requests[-1].question.prompt


def test_the_examples_in_the_docs_load(project):
    kinds = []
    for example in examples("docs/scoring.md#The judge", "yaml"):
        project.write("m.yaml", f"tasks: [./greet]\nfactors: {{agent: noop}}\n{example}")
        kinds.append(first_cell(project)[0].judge.profile.kind)
    assert kinds == ["anthropic", "openai"]
