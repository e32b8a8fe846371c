"""Our tasks written for Harbor, and Harbor's jobs read by us. No engine is needed."""

import json
import subprocess
import sys

import pytest

from pytest_retort.store.database import Store
from pytest_retort.task.load import load_task
from pytest_retort.trees import files_below
from tests.support.commands import retort
from tests.support.userfiles import write

TASK = {
    "task.yaml": "name: add\nprompt: Mend add.\nlanguages: [python]\nown_tests: optional",
    "seed/add.py": "def add(a, b):\n    return a - b\n",
    "seed/old.txt": "unused",
    "hidden-tests/test_add.py": "import add\ndef test_secret(): assert add.add(2, 3) == 5\n",
    "solutions/reference/python/add.py": "def add(a, b):\n    return a + b\n",
    "solutions/solutions.yaml": "reference: {remove: [old.txt]}",
}


@pytest.mark.slow
def test_an_export_hides_the_answers_and_its_verifier_gives_our_verdicts(tmp_path):
    out, root, logs = tmp_path / "out", tmp_path / "root", tmp_path / "logs"
    source = write(tmp_path / "add", TASK)
    assert "Wrote 1 task" in retort("tasks", "export", source, "--format", "harbor", "-o", out).out
    assert "exists already" in retort("tasks", "export", source, "-o", out, code=4).err
    assert "Mend add." in load_task(str(out)).prompt
    in_image = b"".join(file.read_bytes() for file in files_below(out / "environment"))
    assert b"test_secret" not in in_image and b"return a + b\n" not in in_image
    assert not (out / "environment/code/pytest_retort/tasks").exists()

    def inside(*words):
        module = "pytest_retort.authoring.harbor_export.inside"
        subprocess.run(
            [sys.executable, "-m", module, *words], cwd=out / "environment/code", check=True
        )

    def verified():
        inside("verify", out / "tests/task", root, logs)
        tests = json.loads((logs / "ctrf.json").read_text())["results"]["tests"]
        return (logs / "reward.txt").read_text(), [test["status"] for test in tests]

    logs.mkdir()
    inside("prepare", out / "environment/start", root)
    assert verified() == ("0\n", ["failed"])
    solve = (out / "solution/solve.sh").read_text().replace("/srv/retort", str(root))
    subprocess.run(["bash", "-c", solve.replace("/solution", f"{out}/solution")], check=True)
    assert not (root / "task/work/old.txt").exists()
    assert verified() == ("1\n", ["passed"])


def trial(job, name, rewards, *, minute, files=(), **more):
    result = {
        "id": f"id-{name}",
        "task_name": "acme/greet",
        "trial_name": name,
        "agent_info": {"name": "claude-code", "version": "2", "model_info": {"name": "m"}},
        "agent_result": {"n_input_tokens": 100, "n_cache_tokens": 70, "cost_usd": None},
        "verifier_result": rewards and {"rewards": rewards},
        "started_at": f"2026-01-01T10:0{minute}:00.000001Z",
        "agent_execution": {
            "started_at": "2026-01-01T10:00:00Z",
            "finished_at": "2026-01-01T10:00:04Z",
        },
        **more,
    }
    write(job / name, {"result.json": json.dumps(result), "trial.log": "", **dict(files)})


def test_a_job_is_imported_once_with_its_trajectories_and_its_faults_as_errors(tmp_path):
    job, results = write(tmp_path / "nightly", {"result.json": "{}"}), tmp_path / "results"
    steps = {
        "steps": [
            {"source": "user", "message": "Greet."},
            {"source": "agent", "message": "Done now."},
        ]
    }
    tests = {"results": {"tests": [{"name": "test_a", "status": "failed", "message": "no file"}]}}
    crash = {"exception_type": "EnvironmentStartTimeoutError", "exception_message": "slow"}
    trial(job, "e", {"reward": 1.0}, minute=1, files={"agent/trajectory.json": json.dumps(steps)})
    trial(job, "d", {"reward": 0}, minute=2, files={"verifier/ctrf.json": json.dumps(tests)})
    trial(
        job,
        "c",
        {"reward": 0},
        minute=3,
        files={"verifier/test-stdout.txt": "uvx: command not found"},
    )
    trial(job, "b", None, minute=4, exception_info=crash)
    trial(job, "a", {"reward": 0}, minute=5, exception_info={"exception_type": "AgentTimeoutError"})
    assert "Imported 5 new runs" in retort("import", job, "--dir", results).words
    assert (
        "0 updated, 5 already there"
        in retort("import", tmp_path / "nightly", "--dir", results).words
    )
    with Store(results) as store:
        runs = sorted(store.runs(), key=lambda run: run.replicate)
    assert [(run.status, run.reward) for run in runs] == [
        ("passed", 1), ("failed", 0), ("error", None), ("error", None), ("failed", 0)
    ]  # fmt: skip
    first = runs[0]
    assert (first.experiment, first.task, first.model) == ("nightly", "greet", "m")
    assert (first.input_tokens, first.cached_tokens, first.cost_usd) == (30, 70, None)
    assert (first.duration_seconds, first.turns, first.imported_from) == (4, 1, "harbor")
    assert "Done now." in (first.folder / "trajectory.json").read_text()
    shown = retort("show", runs[1].id, "--dir", results).words
    assert "no file" in shown and "from Harbor" in shown and "judged by a model" not in shown

    (job / "a/result.json").write_text('{"id": "cut')
    assert "a/result.json" in retort("import", job, "--dir", tmp_path / "other", code=4).err
    assert not (tmp_path / "other").exists()
