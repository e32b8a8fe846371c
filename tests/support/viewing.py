"""`retort view` as a process of its own."""

import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def viewing(results):
    """Gives the address that it printed."""
    command = [sys.executable, "-m", "pytest_retort", "view", "--dir", str(results)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            server.stdout.readline()
            yield server.stdout.readline().strip()
        finally:
            server.terminate()
