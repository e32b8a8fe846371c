"""Wall time ÷ its lower bound, on the published durations of experiment 55's easy task.

Usage: scheduling.py [adrianco/retort's master.csv]
"""

from __future__ import annotations

import csv
import shutil
import sys
import tempfile
from datetime import datetime
from pathlib import Path

from ratios import show
from support.sleepers import query, run_pytest, write_project

PUBLISHED = Path(__file__).parents[2] / "shared" / "data" / "retort" / "master.csv"
EXPERIMENT = "adrianco/experiment-55-terra-vs-opus5-effort-bookshop"
TOTAL_SECONDS = 240  # long enough that provisioning, which is not scaled down, stays a small part
FACTORS = {
    "tongue": ["python", "go"],
    "mind": ["claude-opus-5", "gpt-5.6-terra"],
    "zeal": ["low", "medium", "high", "xhigh", "max"],
}
# Each cell sleeps for as long as its file says; the one that has no published row, not at all.
CELL = "$RETORT_FACTOR_TONGUE-$RETORT_FACTOR_MIND-$RETORT_FACTOR_ZEAL-$RETORT_REPLICATE"
SCRIPT = 'sleep $(cat "{naps}/' + CELL + '" || echo 0)'


def scaled_durations(published: Path) -> dict[str, float]:
    with published.open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["experiment"] == EXPERIMENT]
    scale = TOTAL_SECONDS / sum(float(row["duration_seconds"]) for row in rows)
    return {
        "{language}-{model}-{effort}-{replicate}".format(**row): float(row["duration_seconds"])
        * scale
        for row in rows
    }


def wall_seconds(project: Path, workers: int) -> float:
    """From the first agent's start to the last one's end."""
    run_pytest(project, "--retort-matrix=m.yaml", "-n", str(workers))
    ((first, last),) = query(
        project,
        "SELECT min(started_at), max(finished_at) FROM runs "
        "WHERE session = (SELECT max(session) FROM runs)",
    )
    return (datetime.fromisoformat(last) - datetime.fromisoformat(first)).total_seconds()


def main(published: Path, scratch: Path) -> None:
    durations = scaled_durations(published)
    for name, seconds in durations.items():
        (scratch / name).write_text(f"{seconds:.3f}")
    project = scratch / "project"
    write_project(project, SCRIPT.format(naps=scratch), factors=FACTORS, replicates=2)
    for workers in (4, 8):
        shutil.rmtree(project / ".retort", ignore_errors=True)
        bound = max(TOTAL_SECONDS / workers, *durations.values())
        for history, goal in (("no history", 1.45), ("history", 1.1)):
            show(f"-n {workers}, {history}", wall_seconds(project, workers) / bound, goal)


if __name__ == "__main__":
    source = Path(sys.argv[1]) if sys.argv[1:] else PUBLISHED
    if source.exists():
        with tempfile.TemporaryDirectory() as folder:
            main(source, Path(folder))
    else:
        print(f"Not measured: there is no {source}. Name adrianco/retort's master.csv.")
