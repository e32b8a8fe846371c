"""From a history to a suite that runs, with real trials."""

import json
import signal
import subprocess
import sys

import pytest

from pytest_retort.digests import file_digest
from pytest_retort.task.load import load_task
from tests.support.commands import retort
from tests.support.histories import History
from tests.support.programs import need
from tests.support.project import wait_until

pytestmark = pytest.mark.slow


def mine(history, *options, code=0):
    words = ["tasks", "mine", history.path, "-o", "suite", "--format=json", *options]
    printed = retort(*words, code=code)
    return printed, {row["commit"]: row for row in printed.json["commits"]}


def contents(folder):
    return {f: (file_digest(f), f.stat().st_mtime_ns) for f in folder.rglob("*") if f.is_file()}


def set_traps(history, tripped):
    """Each is something that git would run for the user."""
    history.commit("Filter all", {".gitattributes": "* filter=trap diff=trap"})
    trap = history.path / ".git/hooks/trap"
    trap.parent.mkdir(exist_ok=True)
    trap.write_text(f"#!/bin/sh\ntouch {tripped}\ncat\n")
    trap.chmod(0o755)
    yield
    for hook in ("post-checkout", "reference-transaction", "post-index-change"):
        trap.with_name(hook).symlink_to(trap)
    for key in ("core.fsmonitor", "filter.trap.smudge", "filter.trap.clean", "diff.trap.textconv"):
        history.git("config", key, trap)
    history.git("config", "--global", "filter.trap.smudge", trap)
    yield


def test_a_history_becomes_a_suite_that_runs_elsewhere(history, tmp_path):
    traps = set_traps(history, tmp_path / "tripped")
    next(traps)
    good = history.feature("double")
    words = history.feature(
        "greet", body="return 'good morning, sunshine'", check="== 'good morning, sunshine'"
    )
    idle = history.commit(
        "Tidy",
        {
            "double.py": "def double(x):\n    return x + x\n",
            "tests/test_more.py": "def test_it(): pass\n",
        },
    )
    next(traps)
    before = contents(history.path)

    printed, rows = mine(history)
    assert contents(history.path) == before and not (tmp_path / "tripped").exists()
    assert [rows[c]["status"] for c in (good, words, idle)] == ["ready", "needs-prompt", "dropped"]
    assert "good morning" in rows[words]["reason"] and "pass before" in rows[idle]["reason"]
    assert "one line" not in " ".join(printed.json["notes"])
    task = load_task(f"./suite/{rows[good]['task']}")
    assert task.tags == ("date:2024-06-10", "size:small", "kind:feature")
    assert "repo: ../../calc\n" in (task.folder / "task.yaml").read_text()

    history.path.rename(tmp_path / "moved")
    (tmp_path / "m.yaml").write_text("\n".join(printed.json["matrix"]))
    pytest_run = [sys.executable, "-m", "pytest", "--retort-matrix=m.yaml", "--retort-source=moved"]
    subprocess.run(pytest_run, check=False)
    runs = retort("export", "--format=json").json
    runs = runs["runs"] if isinstance(runs, dict) else runs
    assert {(run["agent"], run["status"]) for run in runs} == {
        ("reference", "passed"),
        ("noop", "failed"),
    }
    assert not (tmp_path / "tripped").exists()


def test_a_prompt_of_one_line_is_pointed_out_and_the_seed_proves_the_tests(history):
    test = "import calc\ndef test_none(): assert calc.add(None, 2) == 2"
    fixed = "def add(a, b):\n    return (a or 0) + b\n"
    commit = history.commit("Fix adding", {"calc.py": fixed, "tests/test_none.py": test})
    printed, rows = mine(history)
    assert f"task.yaml of: {rows[commit]['task']}." in " ".join(printed.json["notes"])
    assert "No wrong solution" not in retort("tasks", "verify", "suite", "--repeat=1").out


def test_a_new_test_that_is_skipped_gives_its_own_reason(history):
    test = "import pytest\ndef test_french(): pytest.skip('Run msgfmt')"
    commit = history.commit("Speak French", {"french.py": "", "tests/test_french.py": test})
    assert "Run msgfmt" in mine(history, code=1)[1][commit]["reason"]


def test_a_commit_that_hangs_costs_one_time_limit(history):
    history.commit(
        "Sleep", {"nap.py": "", "tests/test_nap.py": "import time\ndef test_nap(): time.sleep(999)"}
    )
    printed, rows = mine(history, "--timeout-minutes", 0.03, code=1)
    assert "time limit of 1.8 s" in next(iter(rows.values()))["reason"]
    assert "after it" not in printed.err


def test_the_first_missing_program_stops_it(history):
    history.feature("double")
    history.feature("twice")
    printed, _ = mine(history, "--setup", "no-such-manager install", code=3)
    assert printed.err.count("trying") == 1 and "`no-such-manager`, which is not" in printed.err


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_no_half_of_a_task(history, tmp_path, monkeypatch, number):
    history.feature("double")
    monkeypatch.setenv("RETORT_WORKSPACE_ROOT", str(tmp_path / "workspaces"))
    words = ["tasks", "mine", history.path, "-o", "suite", "--setup", "touch started; sleep 999"]
    with subprocess.Popen([sys.executable, "-m", "pytest_retort", *words]) as process:
        try:
            wait_until(lambda: any(tmp_path.glob("workspaces/*/work/started")))
            assert "Another `retort tasks mine`" in retort(*words, code=4).err
        finally:
            process.send_signal(number)
    assert not list(tmp_path.glob("suite/**/task.yaml"))
    assert any(tmp_path.glob("suite/.draft*")) == (number == signal.SIGKILL)
    retort(*words, "--path", "absent", code=4)
    assert not any(tmp_path.glob("suite/.draft*"))


def test_old_tests_of_a_package_that_did_not_compile_are_no_requirements(tmp_path, monkeypatch):
    need("go")
    monkeypatch.chdir(tmp_path)
    source = "package calc\n\nfunc One() int { return 1 }\n"
    test = 'package calc\n\nimport "testing"\n\nfunc TestOne(t *testing.T) { One() }\n'
    start = {"sub/go.mod": "module calc\ngo 1.20\n", "sub/c.go": source, "sub/c_test.go": test}
    history = History(
        tmp_path / "calc", start | {"sub/d_test.go": test.replace("TestOne", "TestD")}
    )
    more = {
        "sub/c.go": source + "\nfunc Two() int { return 2 }\n",
        "sub/c_test.go": test + "\nfunc TestTwo(t *testing.T) { Two() }\n",
    }
    commit = history.commit("Add Two", more)
    task = load_task(f"./suite/{mine(history)[1][commit]['task']}")
    assert [each.hidden_tests for each in task.requirements] == [("c_test.go::TestTwo",)]
    assert (task.workdir, task.dependencies.tool, task.leave_out) == ("sub", "go", ())


LIBRARY = """\
use std::cmp::max;

pub fn larger(a: u8, b: u8) -> u8 {
    %s
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private() {
        assert_eq!(max(1, 1), 1);
    }
%s}
"""
UNIT = "\n    #[test]\n    fn second() {\n        assert_eq!(%s(1, 2), max(1, 2));\n    }\n"


def test_rust_unit_tests_are_moved_out_or_named_as_the_reason(tmp_path, monkeypatch):
    need("cargo")
    monkeypatch.chdir(tmp_path)
    manifest = '[package]\nname = "my-calc"\nversion = "0.1.0"\nedition = "2021"\n'
    start = {"Cargo.toml": manifest + "[lib]\ndoctest = false\n", "src/lib.rs": LIBRARY % ("a", "")}
    history = History(tmp_path / "calc", start)
    public = history.commit("Fix larger", {"src/lib.rs": LIBRARY % ("max(a, b)", UNIT % "larger")})
    inner = "fn inner(a: u8, b: u8) -> u8 { a.max(b) }\n"
    private = history.commit(
        "Split it", {"src/lib.rs": inner + LIBRARY % ("inner(a, b)", UNIT % "inner")}
    )

    _, rows = mine(history)
    assert rows[private]["status"] == "dropped" and "only public names" in rows[private]["reason"]
    task = load_task(f"./suite/{rows[public]['task']}")
    assert [each.hidden_tests for each in task.requirements] == [("lib_unit::tests::second",)]
    assert "second" not in (task.solutions_folder / "reference/rust/src/lib.rs").read_text()


def test_a_package_of_a_pnpm_monorepo_that_is_tested_with_mocha(tmp_path, monkeypatch):
    need("npm")
    monkeypatch.chdir(tmp_path)
    package = {"devDependencies": {"mocha": "10.8.2"}, "scripts": {"test": "eslint . && mocha"}}
    test = 'it("%s", () => require("assert").equal(require("..").add(%d, 2), %d));\n'
    start = {
        "package.json": json.dumps({"packageManager": "pnpm@9.12.0"}),
        "pnpm-workspace.yaml": "packages: [calc]",
        "calc/package.json": json.dumps(package),
        "calc/index.js": "exports.add = (a, b) => a * b;\n",
        "calc/test/add.js": test % ("twos", 2, 4),
    }
    history = History(tmp_path / "calc", start)
    fix = {
        "calc/index.js": "exports.add = (a, b) => a + b;\n",
        "calc/test/add.js": test % ("adds", 1, 3),
    }
    commit = history.commit("Fix add", fix)
    task = load_task(f"./suite/{mine(history)[1][commit]['task']}")
    assert [each.hidden_tests for each in task.requirements] == [("test/add.js::adds",)]
    assert (task.workdir, task.test, task.dependencies.tool) == ("calc", "mocha", "pnpm")
