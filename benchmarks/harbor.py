"""Harbor beside us, on the engine that DOCKER_HOST names.

Usage: python benchmarks/harbor.py HARBOR speed BASE_IMAGE
       python benchmarks/harbor.py HARBOR agreement SCRATCH SUITE...

HARBOR is its program. `speed` times a trivial task by the oracle. `agreement` gives each task of
the suites to the oracle and to no agent, in both; Harbor's jobs stay in SCRATCH, and are reused.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from ratios import show

from pytest_retort.store.database import Store
from pytest_retort.task.suites import read_suite

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.harbor_tasks import write_task

QUIET = {"HARBOR_TELEMETRY": "0", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
AGENTS = {"oracle": "reference", "nop": "noop"}
ROUNDS = 5


def run(*words: object, cwd: Path | None = None, check: bool = True) -> str:
    env = {**os.environ, **QUIET}
    done = subprocess.run(
        list(map(str, words)), cwd=cwd, env=env, check=check, capture_output=True, text=True
    )
    return done.stdout.strip()


def by_harbor(harbor: str, task: Path, agent: str, job: Path) -> dict[str, float] | None:
    if not job.exists():
        run(harbor, "run", "-p", task, "-a", agent, "-o", job.parent, "--job-name", job.name, "-y")
    (trial,) = job.glob("*/result.json")
    return (json.loads(trial.read_text())["verifier_result"] or {}).get("rewards")


def by_us(
    task: Path, agents: list[str], folder: Path, replicates: int = 1
) -> dict[str | None, tuple[str, str]]:
    folder.mkdir(parents=True)
    matrix = {"tasks": [str(task)], "factors": {"agent": agents}, "replicates": replicates}
    (folder / "m.yaml").write_text(json.dumps(matrix))
    run(sys.executable, "-m", "pytest", "--retort-matrix=m.yaml", cwd=folder, check=False)
    with Store(folder / ".retort") as store:
        return {each.agent: (each.status, each.reason or "") for each in store.runs()}


def by_docker(task: Path, image: str, folder: Path) -> None:
    box = run("docker", "run", "--detach", "--init", image, "sleep", "infinity")
    run("docker", "cp", task / "solution", f"{box}:/solution")
    run("docker", "exec", box, "bash", "-c", "mkdir -p /logs/verifier; bash /solution/solve.sh")
    run("docker", "cp", task / "tests", f"{box}:/tests")
    run("docker", "exec", box, "bash", "/tests/test.sh")
    run("docker", "cp", f"{box}:/logs/verifier", folder)
    run("docker", "rm", "--force", box)
    assert (folder / "reward.txt").read_text().strip() == "1"


def speed(harbor: str, base: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        task = write_task(scratch / "greet", base=base)
        image = run("docker", "build", "--quiet", task / "environment").split()[-1]

        def ours(folder: Path, runs: int = 1) -> None:
            assert by_us(task, ["reference"], folder, runs)["reference"][0] == "passed"

        def theirs(folder: Path) -> None:
            assert by_harbor(harbor, task, "oracle", folder) == {"reward": 1}

        ways: dict[str, Callable[[Path], None]] = {
            "ours": ours,
            "ours, five": lambda folder: ours(folder, 5),
            "Harbor": theirs,
            "docker": lambda folder: by_docker(task, image, folder),
        }
        times: dict[str, list[float]] = {way: [] for way in ways}
        for number in range(ROUNDS + 1):  # the first builds the images
            for way, do in ways.items():
                started = time.perf_counter()
                do(scratch / f"{way}-{number}")
                times[way].append(time.perf_counter() - started)
    took = {way: statistics.median(each[1:]) for way, each in times.items()}
    for other, goal in (("Harbor", 0.5), ("docker", 1.5)):
        note = f"{took['ours']:.2f} s against {took[other]:.2f} s"
        show(
            f"a whole pytest run of one task ÷ {other}", took["ours"] / took[other], goal, note=note
        )
    further = (took["ours, five"] - took["ours"]) / 4
    show("each further task in it ÷ docker", further / took["docker"], 1.5, note=f"{further:.2f} s")


def agreement(harbor: str, scratch: str, *suites: str) -> None:
    members = [member for suite in suites for member in read_suite(suite, Path.cwd()).members]
    agreed = compared = 0
    for member in members:
        if member.task is None:
            print(f"{member.name}: {member.error}")
            continue
        task, jobs = member.task.folder, Path(scratch).absolute()
        rewards = {a: by_harbor(harbor, task, a, jobs / f"{member.name}-{a}") for a in AGENTS}
        with tempfile.TemporaryDirectory() as folder:
            ours = by_us(task, list(AGENTS.values()), Path(folder, "ours"))
        for agent, given in rewards.items():
            theirs = "error" if not given else "passed" if min(given.values()) >= 1 else "failed"
            status, reason = ours[AGENTS[agent]]
            agreed, compared = agreed + (status == theirs), compared + 1
            print(f"{member.name} {agent}: Harbor {theirs}, we {status} {reason[:200]}", flush=True)
    print(f"{agreed} of {compared} verdicts agree")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        print(__doc__)
    else:
        {"speed": speed, "agreement": agreement}[sys.argv[2]](sys.argv[1], *sys.argv[3:])
