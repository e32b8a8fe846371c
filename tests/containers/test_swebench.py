"""SWE-bench rows that we wrote, with the real package `swebench`."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_retort.errors import BadInput
from pytest_retort.task.listing import read_listing
from pytest_retort.task.suites import read_suite
from tests.support.docker_engine import IMAGE
from tests.support.userfiles import commit, git, refusal, seeded

BROKEN, MENDED = "add() { echo $(($1 - $2)); }\n", "add() { echo $(($1 + $2)); }\n"
SCRIPT = """#!/bin/bash
set -uxo pipefail
cd /testbed
: '>>>>> Start Test Output'
bash -c '. ./add.sh || exit; for t in sum:3:5 zero:0:2; do IFS=: read name b wanted <<<$t
[ "$(add 2 $b)" = $wanted ] && echo PASSED t.py::$name || echo FAILED t.py::$name; done'
: '>>>>> End Test Output'
"""
CLASSIC = {
    "instance_id": "pallets__flask-1",
    "repo": "pallets/flask",
    "version": "2.3",
    "base_commit": "0" * 40,
    "problem_statement": "Mend it.\r\n",
    "hints_text": "The answer.",
    "created_at": "2023-05-01T10:00:00Z",
    "patch": "",
    "test_patch": "diff --git a/tests/test_a.py b/tests/test_a.py\n"
    "--- a/tests/test_a.py\n+++ b/tests/test_a.py\n@@ -1 +1 @@\n-old\n+new\n",
    "FAIL_TO_PASS": '["tests/test_a.py::test_new"]',
    "PASS_TO_PASS": [],
}


@seeded
@given(st.lists(st.dictionaries(st.text(max_size=3), st.text(max_size=5)), min_size=1), st.data())
def test_a_list_and_lines_give_the_same_entries(tmp_path, entries, data):
    texts = [json.dumps(entries, indent=2), "".join(f"{json.dumps(e)}\r\n\n" for e in entries)]
    (tmp_path / "rows.json").write_text(text := data.draw(st.sampled_from(texts)))
    assert [entry for entry, _ in read_listing("rows.json", tmp_path).entries] == entries
    (tmp_path / "rows.json").write_text(text.rstrip()[:-1])
    with pytest.raises(BadInput):
        read_listing("rows.json", tmp_path)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"problem_statement": " "}, "`problem_statement` is missing"),
        ({"FAIL_TO_PASS": "[]"}, "doing nothing would pass"),
        ({"PASS_TO_PASS": "a, b"}, "is not a list of tests"),
        ({"base_commit": "main; touch x"}, "`base_commit` cannot be"),
        ({"image": "a\nRUN b"}, "`image` cannot be"),
    ],
)
def test_a_broken_row_is_refused_with_its_line(tmp_path, changes, said):
    (tmp_path / "rows.jsonl").write_text(f"\n{json.dumps(CLASSIC | changes)}\n")
    (member,) = read_suite("rows.jsonl", tmp_path).members
    assert "rows.jsonl:2: " in str(member.error) and said in str(member.error)
    assert "pallets__flask-1" in str(refusal(read_suite, "rows.jsonl#pallets-1", tmp_path))


@pytest.mark.slow
def test_a_classic_row_gets_its_image_and_script_from_the_package(tmp_path):
    rows = [CLASSIC, CLASSIC, CLASSIC | {"instance_id": "odd", "version": "0.0"}]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    known, odd = read_suite("rows.json", tmp_path).members
    task = known.task
    assert (task.prompt, task.network.mode) == ("Mend it.\n", "sealed")
    assert task.tags == ("repo:flask", "date:2023-05-01")
    assert (
        "sweb.eval.x86_64.pallets_1776_flask-1"
        in (task.folder / "environment/Dockerfile").read_text()
    )
    assert "pytest -rA tests/test_a.py" in (task.folder / "tests/test.sh").read_text()
    assert "swebench knows no pallets/flask of version '0.0'" in str(odd.error)


@pytest.mark.slow
def test_a_row_runs_without_its_later_history_and_gives_predictions(project, tmp_path):
    repo = tmp_path / "image" / "testbed"
    base = commit(repo, {"add.sh": BROKEN})
    git(repo, "tag", "v1")
    fix = commit(repo, {"add.sh": MENDED})
    git(repo, "tag", "v2")
    (repo.parent / "Dockerfile").write_text(f"FROM {IMAGE}\nCOPY testbed /testbed\n")
    assert "error" not in str(list(project.engine.build(str(repo.parent), tag=f"row:{base}")))
    row = CLASSIC | {
        "instance_id": "acme__add-1",
        "base_commit": base,
        "patch": git(repo, "diff", base, fix) + "\n",
        "FAIL_TO_PASS": ["t.py::sum"],
        "PASS_TO_PASS": ["t.py::zero"],
        "image": f"row:{base}",
        "eval_script": SCRIPT,
        "log_parser": "parse_log_pytest",
        "eval_type": "pass_and_fail",
    }
    project.write("rows.jsonl", json.dumps(row))
    look = f"git cat-file -e {fix} || git tag"
    look += "; git cat-file --batch-all-objects --batch | grep -ac '+ .2'"
    project.use(
        ["./rows.jsonl"],
        ["reference", "mine"],
        script=f"({look}; ls /sys/class/net) > seen 2>/dev/null",
    )
    project.run()
    rows = {row["agent"]: row for row in project.rows()}
    assert {
        agent: (row["status"], row["reason"], row["network"]) for agent, row in rows.items()
    } == {
        "reference": ("passed", None, "sealed"),
        "mine": ("failed", "reward 0; unmet: t.py::sum", "sealed"),
    }
    assert (project.folder(rows["mine"]) / "work/seen").read_text().split() == ["v1", "0", "lo"]

    assert "Scored 1 run again" in project.retort("rescore", rows["reference"]["id"]).output

    assert "--where agent=" in project.retort("export", "--format", "swebench").output
    said = project.retort("export", "--format", "swebench", "--where", "agent=reference")
    prediction = json.loads(said.output)
    assert (prediction["instance_id"], prediction["model_name_or_path"]) == (
        "acme__add-1",
        "reference",
    )
    (tmp_path / "patch").write_text(prediction["model_patch"])
    git(repo, "checkout", "--quiet", base)
    git(repo, "apply", tmp_path / "patch")
    assert (repo / "add.sh").read_text() == MENDED
