"""What an agent's output costs in memory, and how true its recorded duration is."""

from __future__ import annotations

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from ratios import show

from pytest_retort.agents.command import Command
from pytest_retort.testing.trial import trial
from pytest_retort.values.attempt import Attempt, Ending
from pytest_retort.values.cell import Cell, Profile
from pytest_retort.values.task import Task

MEGABYTE = 1_000_000
OUTPUTS = {
    "lines": "yes 'a line of output from a talkative agent' | head -c {size}",
    "one line": "head -c {size} /dev/zero",
}


def attempt_of(script: str) -> Attempt:
    with tempfile.TemporaryDirectory() as folder:
        profile = Profile(
            name="talkative",
            kind="command",
            env={"TOKEN": "a-secret-to-look-for"},
            options={"command": ["bash", "-c", script]},
        )
        task = Task(name="talk", prompt="Talk.", folder=Path(folder))
        with trial(Command(), Cell(task=task, profile=profile, model="claude-opus-5")) as run:
            attempt = run.run()
    assert (attempt.ending, attempt.exit_code) == (Ending.FINISHED, 0), attempt
    return attempt


def peak_memory(script: str) -> int:
    """Of a fresh process that runs this agent."""
    return int(subprocess.check_output([sys.executable, __file__, script]))


def duration_error() -> float:
    """Against the time that the agent's own shell measures."""
    attempt = attempt_of("TIMEFORMAT=%R; exec 2>&1; time sleep 1")
    assert attempt.duration_seconds is not None
    return abs(attempt.duration_seconds - float(attempt.last_message))


def main() -> None:
    for name, script in OUTPUTS.items():
        small, large = (peak_memory(script.format(size=n * MEGABYTE)) for n in (10, 1000))
        show(f"peak memory, 1 GB against 10 MB of output ({name})", large / small, 1.5)
    worst = max(duration_error() for _ in range(5))
    show("recorded duration's error in seconds, worst of 5", worst, 0.2)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        attempt_of(sys.argv[1])
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    else:
        main()
