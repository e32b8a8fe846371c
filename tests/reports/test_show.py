import shutil

import pytest

from pytest_retort.agents.logs.saved import read_log
from pytest_retort.reports.friction import friction_of
from pytest_retort.values.attempt import Step, ToolCall, Usage
from pytest_retort.values.score import Finding, Judgement, RequirementResult, WrittenFile
from tests.support.commands import retort
from tests.support.programs import outside_data
from tests.support.runs import add_transcript, make_score, shell, write_run

STUMBLE = shell("python -m pytest", "bash: line 1: python: command not found", 127)


def test_show_tells_the_whole_run(tmp_path):
    score = make_score(
        requirements=(
            RequirementResult(id="R1", text="Adds a book", met=True, evidence="test_add passed"),
            RequirementResult(id="R2", text="Lists", met=False, evidence="expected 200\ngot 500"),
        ),
        files=(WrittenFile(path="app.py", lines=80),),
        judgement=Judgement(
            model="j", findings=(Finding(severity="low", kind="scope", text="Big"),)
        ),
    )
    add_transcript(
        write_run(tmp_path, "failed", score=score, id="the-run", seconds=44.5, cost=0.86),
        ToolCall(id="1", name="Read", kind="read", target="/tmp/retort-0/the-run/work/TASK.md"),
        shell("/bin/bash -lc 'sed -n 1,9p spec.md'"),
        "I'll build it.",
        ToolCall(id="2", name="Write", kind="write", target="app.py"),
        STUMBLE,
        ToolCall(id="3", name="Task", kind="subagent", target="review"),
        Step(subagent="3", tool_calls=(ToolCall(id="4", name="Read", kind="read", target="x"),)),
        shell("python3 -m pytest -q", "......\n=== 6 passed in 0.19s ===\nwarning: slow\n"),
    )
    shown = retort("show", tmp_path / "runs" / "the-run", "--dir", tmp_path).words
    for expected in (
        "books: failed",
        "time 44.5 s cost $0.86",
        "R1 yes checks Adds a book test_add passed",
        "R2 is unmet: Lists: expected 200 got 500",
        "app.py 80",
        "A model's opinion (j)",
        "low scope Big",
        "7 tool calls: 3 Bash, 2 Read, 1 Write, 1 Agent.",
        "2 reads before the first edit; 1 failed command; 1 subagent.",
        '[Read] TASK.md [Bash] sed -n 1,9p spec.md [Text] "I\'ll build it." [Write] app.py',
        "[Bash] python -m pytest -> exit 127: bash: line 1: python: command not found",
        "[Bash] python3 -m pytest -q -> 6 passed in 0.19s",
    ):
        assert expected in shown
    assert "The prompt" not in shown


def test_a_long_log_keeps_its_ends_unless_all_is_asked_for(tmp_path):
    add_transcript(write_run(tmp_path, id="long"), *(f"step {n}" for n in range(100)))
    shown = retort("show", "long", "--dir", tmp_path).words
    assert '"step 19" … 60 lines left out … [Text] "step 80"' in shown
    assert "step 50" in retort("show", "long", "--all", "--dir", tmp_path).words


def test_a_run_whose_folder_is_gone_still_shows_its_figures(tmp_path):
    folder = write_run(tmp_path, id="gone")
    retort("show", "--dir", tmp_path)
    shutil.rmtree(folder.path)
    shown = retort("show", "gone", "--dir", tmp_path).words
    assert "Its folder is gone" in shown
    assert "cost $1.00" in shown


@pytest.mark.parametrize(
    ("call", "friction"),
    [
        (STUMBLE, "command not found: python"),
        (shell("python x | tail", "zsh:1: command not found: python"), "command not found: python"),
        (shell("pip list", "/bin/sh: 1: pip: not found", 127), "command not found: pip"),
        (shell("./x", "env: ‘python’: No such file or directory"), "command not found: python"),
        (shell("pip install x", "error: externally-managed-environment", 1), "refused install"),
        (shell("node .", "Error: listen EADDRINUSE", 1), "port in use"),
        (ToolCall(id="1", name="Write", kind="write", denied=True), "denied tool: Write"),
        (shell("./server", "bash: ./server: Permission denied", 126), None),
        (shell("curl localhost/books/9", "book: not found"), None),
        (ToolCall(id="1", name="Read", kind="read", output="x: command not found"), None),
    ],
)
def test_what_counts_as_friction(call, friction):
    assert friction_of(call) == friction


def friction(results):
    return retort("report", "--dir", results, "--format=json").json.get("friction")


def test_friction_is_reported_once_it_recurs_across_stacks(tmp_path):
    priced = Step(tool_calls=(STUMBLE,), usage=Usage(cost_usd=0.03))
    for replicate in (1, 2):
        add_transcript(write_run(tmp_path, replicate=replicate), priced)
    assert friction(tmp_path) is None
    add_transcript(write_run(tmp_path, model="large", cost=2), STUMBLE, "Again.", "Done.", "Bye.")
    (found,) = friction(tmp_path)
    assert (found["friction"], found["steps"], found["stacks"]) == (
        "command not found: python",
        3,
        2,
    )
    assert found["cost_usd"] == pytest.approx(0.03 + 0.03 + 2 / 4)


def test_the_stumble_is_found_in_real_logs(tmp_path):
    for agent in ("claude", "codex"):
        steps, _ = read_log(outside_data(f"agent-logs/{agent}-success.jsonl"))
        add_transcript(write_run(tmp_path, agent=agent), *steps)
    (found,) = friction(tmp_path)
    assert (found["friction"], found["stacks"]) == ("command not found: python", 2)


def test_the_list_names_each_runs_task(tmp_path):
    write_run(tmp_path, task="the-parser")
    assert "the-parser" in retort("show", "--dir", tmp_path).out
