"""Reads a file of the folder in which the agent works, which may exist only in its container."""

from __future__ import annotations

from pytest_retort.agents.logs.files import MOST_BYTES, read_untrusted
from pytest_retort.agents.protocol import Job


def read_in_work(job: Job, name: str) -> str:
    """Empty if there is none."""
    if job.cell.task.container is None:
        return read_untrusted(job.workspace.path / name).decode(errors="replace")
    script = f'test -f "$0" && head -c {MOST_BYTES} "$0"'
    return job.box.run(["sh", "-c", script, name]).stdout


def is_in_work(job: Job, name: str) -> bool:
    if job.cell.task.container is None:
        return (job.workspace.path / name).is_file()
    return job.box.run(["sh", "-c", 'test -f "$0"', name]).returncode == 0
