"""Keeps a laptop from sleeping while paid runs are under way."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from pytest_retort.process import started_program

# Each holds its lock while `cat` runs, and `cat` ends with our end of its pipe, even on kill -9.
INHIBITORS = (
    ("caffeinate", "-i", "cat"),
    ("systemd-inhibit", "--what=sleep:idle", "--who=pytest-retort", "--why=Paid runs", "cat"),
)


@contextmanager
def staying_awake() -> Iterator[None]:
    """Does nothing on a machine that has neither program."""
    command = next((command for command in INHIBITORS if shutil.which(command[0])), None)
    if command is None:
        yield
        return
    with started_program(command, stdin=subprocess.PIPE):
        yield
