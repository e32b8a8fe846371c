"""Removes the containers of a run's boxes after the process that made them was killed.

A running container ends and removes itself when its stdin closes. This is for one that
had not yet started, or is stuck.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pytest_retort.process import started_program
from pytest_retort.sandboxes.containers.engine import BOX_LABEL, RUN_LABEL, connect

GRACE_SECONDS = 3


@contextmanager
def cleanup_after_death(run_id: str) -> Iterator[None]:
    """A shell waits on a pipe that only our death closes: at the end of the block it is killed."""
    sweep = [sys.executable, "-P", "-m", __name__, run_id]
    theirs, ours = os.pipe()
    try:
        with started_program(["/bin/sh", "-c", 'read _; exec "$@"', "-", *sweep], stdin=theirs):
            yield
    finally:
        os.close(theirs)
        os.close(ours)


def sweep(run_id: str) -> None:
    time.sleep(GRACE_SECONDS)
    connect().remove_containers(f"{RUN_LABEL}={run_id}", BOX_LABEL)


if __name__ == "__main__":
    sweep(*sys.argv[1:])
