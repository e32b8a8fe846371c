"""A run's change: `show --diff`, the size limits of the HTML file, and `--no-code`."""

import re
import subprocess
from dataclasses import astuple
from html import unescape
from pathlib import PurePosixPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_retort.reports.change import FileChange, parse_patch
from pytest_retort.reports.html.code import CodeWriter
from pytest_retort.reports.html.details import LEFT_OUT, Details
from pytest_retort.reports.html.limits import NO_LIMITS, Limits
from pytest_retort.reports.render import printable
from pytest_retort.reports.selection import Filters, load
from pytest_retort.reports.whole import Report
from pytest_retort.values.attempt import Attempt, Ending
from pytest_retort.values.score import (
    CaseResult,
    Finding,
    Judgement,
    RequirementResult,
    Score,
    SuiteResult,
)
from pytest_retort.workspace.archive import archive_work
from pytest_retort.workspace.containers.archive import ContainerRecord
from pytest_retort.workspace.patches import make_patch
from tests.support.commands import retort
from tests.support.programs import PROJECT
from tests.support.runs import add_transcript, make_score, shell, write_run
from tests.support.userfiles import write

WORK = {
    "kept.py": "a\nc\n",
    "with space.py": "no end",
    'é"q.txt': "one\r\n",
    "odd": "diff --git a b\n@@ x\n",
}


@pytest.mark.parametrize("seed", [{}, {"kept.py": "a\nb\n", "gone.py": "x\n"}])
def test_the_diff_applies(tmp_path, seed):
    before, after = tmp_path / "before", tmp_path / "after"
    write(before, {"TASK.md": "Do it.", **seed})
    write(after, {"TASK.md": "Do it.", **WORK})
    folder = write_run(tmp_path, id="one", archived=True)
    archive_work(after, before, folder.path, only_changes=False)
    patch = retort("show", "one", "--diff", "--dir", tmp_path).out
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=before, check=True)
    assert subprocess.run(["diff", "-r", before, after]).returncode == 0


def test_the_diff_drives_no_terminal_and_says_when_there_is_none(tmp_path):
    write(write_run(tmp_path, id="one", archived=True).work, {"a.txt": "\x1b[2J\n"})
    write_run(tmp_path, id="two")
    assert "+\\x1b[2J" in retort("show", "one", "--diff", "--dir", tmp_path).out
    assert "was not kept" in retort("show", "two", "--diff", "--dir", tmp_path, code=4).err
    assert "needs a run" in retort("show", "--diff", "--dir", tmp_path, code=4).err


def test_a_patch_is_read_file_by_file(tmp_path):
    write(tmp_path / "a", {"kept.py": "a\nb\n", "gone.py": "x\n"})
    write(tmp_path / "b", WORK | {"picture.png": "\0"})
    paths = map(PurePosixPath, [*WORK, "gone.py", "picture.png"])
    patch = make_patch(tmp_path / "a", tmp_path / "b", paths, tmp_path).decode()
    assert {file.path: (file.kind, file.lines()[1:]) for file in parse_patch(patch)} == {
        "kept.py": ("changed", [" a", "-b", "+c"]),
        "gone.py": ("removed", ["-x"]),
        "with space.py": ("new", ["+no end", "\\ No newline at end of file"]),
        'é"q.txt': ("new", ["+one\r"]),
        "odd": ("new", ["+diff --git a b", "+@@ x"]),
        "picture.png": ("new", []),
    }


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.text("ab <>&\"'#/*`\t\x1b\u202e"), min_size=1),
    st.sampled_from(["a.py", "a.go", "a.html", "a.md", "Makefile", "unknown"]),
)
def test_highlighting_keeps_every_line_as_text(lines, name):
    hunks = "@@ -0,0 +1 @@\n" + "".join(f"+{line}\n" for line in lines)
    html = CodeWriter(NO_LIMITS).change_html([FileChange(name, "new", hunks)])
    shown = re.findall(r"(?s)<ins data-n=(\d+)>(.*?)\n</ins>", html)
    texts = [(int(n), unescape(re.sub(r"</?i( class=\w)?>", "", line))) for n, line in shown]
    assert texts == list(enumerate(map(printable, lines), start=1))


def test_what_passes_a_limit_is_left_out_and_said_to_be(tmp_path):
    for name in "abc":
        folder = write_run(tmp_path, id=name, model=name, archived=True)
        write(folder.work, {f"{n}.py": "x = 1\n" * 30 for n in range(5)})
        add_transcript(folder, *(shell(f"step-{n}", "." * 300) for n in range(30)))
    report = Report("", load(tmp_path, Filters()), {}, with_plots=False)
    limits = Limits(2, work_in_all=1, change_lines=40, file_lines=21, steps=10, text=100)
    first, second = dict(Details(report, limits).of_all()).values()
    assert re.findall(r"Left out: ([\w ]+)", first["change"] + first["transcript"]) == [
        *("10 more lines", "13 more lines", "3 more files", "21 steps")
    ]
    assert "step-29" in first["transcript"] and "200 characters left out" in first["transcript"]
    assert LEFT_OUT in second["change"] and "R1" in second["evidence"]


def test_the_manual_states_each_limit():
    section = (PROJECT / "docs" / "reports.md").read_text().split("### Size")[1].split("\n#")[0]
    assert [limit for limit in astuple(Limits()) if f" {limit:,} " not in section] == []


@pytest.mark.parametrize("format", ["html", "markdown", "json", "text"])
def test_no_code_leaves_out_all_that_may_quote_source_or_a_transcript(tmp_path, format):
    tests = SuiteResult(
        cases=(CaseResult(id="t", outcome="failed", message="PRIVATE"),), problem="at: PRIVATE"
    )
    unmet = RequirementResult(id="R1", text="It adds.", met=False, evidence="PRIVATE")
    judgement = Judgement(model="j", findings=(Finding(severity="", kind="scope", text="PRIVATE"),))
    failed = make_score(tests=tests, requirements=(unmet,))
    for n, score in enumerate([make_score(judgement=judgement)] * 2 + [failed]):
        folder = write_run(tmp_path, model=f"m{n}", seconds=n + 1, score=score, archived=True)
        add_transcript(folder, "PRIVATE", shell("PRIVATE", "sh: 1: go: not found", 127))
        write(folder.work, {"a.txt": "PRIVATE"})
    command = ("report", "--dir", tmp_path, "--format", format)
    assert "PRIVATE" in retort(*command).out
    text = retort(*command, "--no-code").out
    assert "PRIVATE" not in text
    assert "own tests; unmet: R1" in text and "command not found: go" in text


@pytest.mark.parametrize("format", ["html", "json"])
def test_no_code_leaves_out_paths_and_what_an_agent_or_a_verifier_said(tmp_path, format):
    quoting = "assert PRIVATE == {'a': 1}"
    unmet = RequirementResult(id="t", text="", met=False, decided_by="verifier", evidence=quoting)
    for n in range(6):
        write_run(tmp_path, "failed", task=f"t{n}", score=make_score(requirements=(unmet,)))
    write_run(tmp_path, read_hidden=("/home/PRIVATE/checks",))
    write_run(tmp_path, "error", result=Attempt(ending=Ending.BROKEN, detail="PRIVATE broke"))
    write_run(tmp_path, score=Score(error="Cannot read /home/PRIVATE"))
    write_run(tmp_path).record.write_text("{")
    text = retort("report", "--dir", tmp_path, "--format", format, "--no-code").out
    assert "PRIVATE" not in text and tmp_path.name not in text
    assert "its folder is damaged: 1 run." in text


def test_work_that_is_gone_or_elsewhere_is_not_called_no_change(tmp_path):
    write_run(tmp_path, id="gone", archived=True)
    boxed = write_run(tmp_path, id="boxed", archived=True)
    boxed.work.mkdir()
    ContainerRecord(folder="/app", not_archived=("/usr/bin/jq",)).write(boxed.path)
    assert "was not kept" in retort("show", "gone", "--diff", "--dir", tmp_path, code=4).err
    assert "such as /usr/bin/jq." in retort("show", "boxed", "--diff", "--dir", tmp_path).err
    page = retort("report", "--dir", tmp_path, "--format=html").out
    assert "its change is unknown" in page and "such as /usr/bin/jq." in page
    assert "changed no file" not in page


def test_a_reward_is_shown_and_a_near_miss_never_reads_as_full(tmp_path):
    score = Score(reward=0.999, rewards={"reward": 0.999, "<style>": 0}, tests_required=False)
    write_run(tmp_path, id="near", language=None, score=score)
    write_run(tmp_path, id="plain")
    command = ("show", "near", "--dir", tmp_path)
    assert "verifier gave: reward 0.999 and <style> 0." in retort(*command).words
    assert retort(*command, "--format=json").json["run"][0]["reward"] == 0.999
    assert "reward" not in retort("show", "plain", "--dir", tmp_path).out.replace(tmp_path.name, "")
    page = retort("report", "--dir", tmp_path, "--format=html").out
    assert "verifier gave: reward 0.999 and &lt;style&gt; 0." in page
    assert '["0.999",0.999]]' in page and '["unknown",null]]' in page
