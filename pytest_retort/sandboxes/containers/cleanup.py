"""Removes a run's containers after the process that made them was killed.

A running container ends and removes itself when its control socket closes. This is for one that
had not yet started, or is stuck.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pytest_retort.process import started_program
from pytest_retort.sandboxes.containers.engine import RUN_LABEL, connect, remove_containers
from pytest_retort.trees import remove

GRACE_SECONDS = 3


@contextmanager
def cleanup_after_death(run_id: str, folder: Path) -> Iterator[None]:
    """A shell waits on a pipe that only our death closes: at the end of the block it is killed."""
    sweep = [sys.executable, "-P", "-m", __name__, run_id, str(folder)]
    theirs, ours = os.pipe()
    try:
        with started_program(["/bin/sh", "-c", 'read _; exec "$@"', "-", *sweep], stdin=theirs):
            yield
    finally:
        os.close(theirs)
        os.close(ours)


def sweep(run_id: str, folder: str) -> None:
    deadline = time.monotonic() + GRACE_SECONDS
    remove(Path(folder))
    with connect() as api:
        time.sleep(max(0, deadline - time.monotonic()))
        remove_containers(api, f"{RUN_LABEL}={run_id}")


if __name__ == "__main__":
    sweep(*sys.argv[1:])
