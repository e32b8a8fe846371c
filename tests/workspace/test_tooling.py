"""Levels of `tooling`, with the real tools and agent CLIs."""

import os
import subprocess

import pytest

from pytest_retort.task.load import load_task
from pytest_retort.testing import Call, ModelServer, PlaySolution, Say, Shell
from pytest_retort.values.attempt import Step, ToolCall
from pytest_retort.values.cell import Tooling
from pytest_retort.workspace.tools.beads import Beads
from pytest_retort.workspace.tools.own import OwnTool
from tests.support.hermetic import real_agents
from tests.support.programs import PROJECT, TOOLS, missing
from tests.support.project import Project

EXAMPLE = PROJECT / "examples" / "instructions"
ASK_THE_GLOSSARY = {
    "claude-haiku-4-5": Call("mcp__glossary__terms"),
    "gpt-5.6-terra": Call("exec", "text(await tools.mcp__glossary__terms({}))"),
}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


def serve(monkeypatch, server):
    for name, value in server.environment().items():
        monkeypatch.setenv(name, value)


@pytest.mark.slow
@pytest.mark.parametrize("model", ASK_THE_GLOSSARY)
def test_the_examples_file_and_server_reach_the_model_in_their_level_alone(
    project, monkeypatch, model
):
    real_agents(monkeypatch, "claude", "codex")
    subprocess.run(["cp", "-r", EXAMPLE, project.path], check=True)
    matrix = project.path / "instructions" / "matrix.yaml"
    matrix.write_text(matrix.read_text().replace("claude-haiku-4-5", model))
    solve = PlaySolution(tasks=[load_task(str(EXAMPLE / "slug"))])
    seen = {}
    for level in ("none", "no-instructions", "proposed"):
        first = [ASK_THE_GLOSSARY[model]] if level == "proposed" else []
        with ModelServer([*first, solve, Say()]) as server:
            serve(monkeypatch, server)
            assert project.run("-k", f"{level} and rep=1", matrix=matrix).code == 0
        marks = ("explain each change", "Ask the glossary", "mcp__glossary", "Strip accents with")
        seen[level] = [any(mark in request.text for request in server.requests) for mark in marks]

    assert seen == {
        "none": [True, False, False, False],
        "no-instructions": [False, False, False, False],
        "proposed": [False, True, True, True],
    }
    assert project.column("tool_used") == [None, None, 1]
    assert len(set(project.column("lines"))) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tool", "command", "answer"),
    [
        ("graphify", "graphify explain Catalog", "catalog/service.py"),
        ("beads", 'bd create "Add reservations" && bd ready', "Created issue"),
    ],
)
def test_a_tool_is_ready_and_its_use_is_recorded(project, monkeypatch, tool, command, answer):
    if not (TOOLS / tool / "bin").exists():
        missing(f"{tool} is not installed: run scripts/install-tools")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{TOOLS / tool / 'bin'}")
    real_agents(monkeypatch, "claude")
    project.write(
        "m.yaml",
        f"tasks: [py-catalog-reservations]\nfactors: {{model: claude-opus-5, tooling: {tool}}}",
    )
    for script in ([Shell("git log --oneline | wc -l")], [Shell(command)]):
        with ModelServer([*script, PlaySolution(), Say()]) as server:
            serve(monkeypatch, server)
            assert project.run().code == 0

    assert answer in server.requests[1].text and answer not in server.requests[0].text
    assert project.column("tool_used") == [0, 1]
    assert len(set(project.column("lines"))) == 1


@pytest.mark.slow
def test_an_edited_instructions_file_stops_a_resume(project):
    project.write("rules.md", "Be brief.")
    project.agent(
        "grep -q brief CLAUDE.md && [ -e ready ] && git ls-files | grep -q CLAUDE && solve"
    )
    own = {"files": {"CLAUDE.md": "rules.md"}, "setup": "touch ready"}
    project.matrix(factors={"tooling": "ours"}, tooling={"ours": own})
    assert project.run().code == 0
    project.write("rules.md", "Be thorough.")
    assert "the tooling's files changed for 1 cell" in project.run("--retort-resume").output


def test_files_come_from_a_git_ref(tmp_path):
    repository = tmp_path / "repository"
    (repository / "skills").mkdir(parents=True)
    for text in ("old", "new"):
        (repository / "skills" / "one.md").write_text(text)
        script = "git init -q; git add .; git -c user.name=a -c user.email=a@localhost commit -qm x"
        subprocess.run(script, shell=True, cwd=repository, check=True)
    files = {".claude/skills": repository / "skills"}
    OwnTool(Tooling(name="before", files=files, ref="HEAD~1")).lay(tmp_path / "work")
    assert (tmp_path / "work" / ".claude" / "skills" / "one.md").read_text() == "old"


@pytest.mark.parametrize(
    ("command", "used"),
    [
        ("cd app && bd ready", True),
        ("bash -c 'bd close 1'", True),
        ("echo abd x; pip install bdd", False),
    ],
)
def test_only_running_a_tool_is_using_it(command, used):
    call = ToolCall(id="1", name="sh", kind="shell", target=command)
    assert Beads().was_used([Step(tool_calls=(call,))]) is used
    assert Beads().was_used([Step(message="A log with no tool calls tells nothing.")]) is None
