"""The checks' process: `python -m ...child SOCKET CHECKS [pytest options]`."""

from __future__ import annotations

import gc
import os
import signal
import socket
import sys
import threading
from pathlib import Path

from pytest_retort.scoring.checks.wire import Parent

# Each costs start-up time, and no check has a use for it.
UNUSED_PLUGINS = ("cacheprovider", "doctest", "junitxml", "pastebin", "stepwise", "legacypath")


def main(descriptor: str, folder: str, *options: str) -> None:
    link = socket.socket(fileno=int(descriptor))
    link.set_inheritable(False)
    threading.Thread(target=_die_with_parent, args=[link], daemon=True).start()

    gc.disable()  # start-up makes little garbage, and looking for it takes a tenth of the time
    import pytest

    from pytest_retort.scoring.checks.recorder import Recorder

    gc.freeze()
    gc.enable()

    parent = Parent(link)
    recorder = Recorder(parent, Path(folder))
    sys.path.insert(0, folder)
    sys.dont_write_bytecode = True  # nothing may be written into the task's folder
    code = pytest.main([folder, *_isolation(folder), *options], plugins=[recorder])
    sys.stdout.flush()
    parent.ask("report", recorder.report(code))


def _isolation(folder: str) -> list[str]:
    return [
        f"--config-file={os.devnull}",
        f"--rootdir={folder}",
        f"--confcutdir={folder}",
        "--override-ini=python_files=test_*.py",
        "--tb=short",
        "--verbose",
        "--no-header",
        *(f"-pno:{name}" for name in UNUSED_PLUGINS),
    ]


def _die_with_parent(link: socket.socket) -> None:
    """The parent never writes here, so a read returns only when it is gone."""
    try:
        link.recv(1)
    finally:
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(*sys.argv[1:])
