"""How long the HTML report of 2,000 runs with folders takes, against reading their JSON files.

With a results folder as its argument, the runs are copies of its scored ones. Otherwise they are
made up, once with long transcripts and once with short ones.
"""

from __future__ import annotations

import json
import random
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from ratios import show
from reports import run

from pytest_retort.agents.logs.transcript import write_steps
from pytest_retort.store.folder import RunFolder, run_folders
from pytest_retort.values.attempt import Attempt, Step, ToolCall, Usage
from pytest_retort.values.run import Launch
from pytest_retort.values.score import RequirementResult, Score

TASKS, STACKS, REPLICATES = 100, 5, 4
SOURCE = Path(json.decoder.__file__).read_text()
READ_ALL = """
import json, pathlib, sys, time
start = time.process_time()
for folder in pathlib.Path(sys.argv[1], "runs").iterdir():
    for file in (*folder.glob("*.json"), *folder.glob("scores/*.json")):
        json.loads(file.read_bytes())
print(time.process_time() - start)
"""


def made_up(folder: RunFolder, steps: int) -> RunFolder:
    usage = Usage(input_tokens=1000, output_tokens=100, cost_usd=0.02)
    launch = Launch(id=folder.path.name, experiment="e", session="s", task="t", archived=True)
    folder.write_launch(replace(launch, result=Attempt(duration_seconds=60, usage=usage)))
    met = [RequirementResult(id=f"R{n}", text="It does as asked. " * 5, met=True) for n in range(8)]
    folder.add_score(Score(requirements=tuple(met), tests_required=False))
    calls = (
        ToolCall(id=str(n), name="sh", kind="shell", target="cat a.py", output=SOURCE[n : n + 4000])
        for n in range(steps)
    )
    log = tuple(Step(message="Next.", tool_calls=(call,), usage=usage) for call in calls)
    write_steps(folder.trajectory, log, usage, agent="made-up")
    folder.work.mkdir()
    (folder.work / "a.py").write_text(SOURCE)
    return folder


def copies(originals: list[RunFolder], results: Path) -> Path:
    generator, scores = random.Random(1), {}
    for number in range(TASKS * STACKS * REPLICATES):
        original, copy = originals[number % len(originals)], RunFolder.of(results, f"run-{number}")
        rest = shutil.ignore_patterns("run*.json", "scores", "scoring", "*.log")
        shutil.copytree(original.path, copy.path, ignore=rest)
        launch = original.launch()
        stack, cost = number // TASKS % STACKS, generator.lognormvariate(0, 1)
        result = replace(launch.result, usage=replace(launch.result.usage, cost_usd=cost))
        cell = {"task": f"task-{number % TASKS}", "replicate": number // (TASKS * STACKS) + 1}
        launch = replace(launch, id=copy.path.name, model=f"model-{stack}", result=result, **cell)
        copy.write_launch(launch, durable=False)
        met = generator.random() < 0.4 + stack / 10
        if (original, met) in scores:
            shutil.copytree(scores[original, met], copy.path / "scores")
        else:
            score = original.scores()[-1]
            checked = tuple(replace(each, met=met) for each in score.requirements)
            copy.add_score(replace(score, requirements=checked))
            scores[original, met] = copy.path / "scores"
        for file in (*copy.work.rglob("*.py"), *copy.path.glob("work.patch")):
            with file.open("a") as text:  # or each would be highlighted only once
                text.write(f"+{number}\n")
    return results


def measure(name: str, results: Path) -> None:
    report = results / "report.html"
    run("retort", "report", "--dir", results, "-o", report)  # builds the index, as a session does
    reading = min(
        float(subprocess.check_output([sys.executable, "-c", READ_ALL, results])) for _ in range(2)
    )
    seconds = min(run("retort", "report", "--dir", results, "-o", report)[0] for _ in range(2))
    size = sum(file.stat().st_size for file in results.glob("runs/*/trajectory.json")) / 2e6
    note = (
        f"({seconds:.1f} s against {reading:.2f} s; a transcript has {size:.0f} kB, and the page "
        f"{report.stat().st_size / 1e6:.0f} MB)"
    )
    show(f"report on 2,000 {name} ÷ reading their JSON", seconds / reading, 3, note=note)
    shutil.rmtree(results)


def main(scratch: Path) -> None:
    if len(sys.argv) > 1:
        scored = [folder for folder in run_folders(Path(sys.argv[1])) if folder.score_files()]
        measure("copied runs", copies(scored, scratch / "results"))
        return
    for steps in (60, 5):
        original = made_up(RunFolder.of(scratch, f"original-{steps}"), steps)
        measure(f"runs of {steps} steps", copies([original], scratch / "results"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
