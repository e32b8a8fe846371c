"""Where workspaces lie, and the ports that they hold."""

from __future__ import annotations

import fcntl
import os
import random
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pytest_retort.errors import BenchError
from pytest_retort.locks import hold, is_abandoned, use
from pytest_retort.trees import remove

# Below the range that the system hands out, so no passing connection takes a cell's port.
PORTS = range(20000, 30000)
DISPOSABLE = ".disposable"


@dataclass(frozen=True)
class Folders:
    """The folders of one launch."""

    parent: Path
    run_id: str

    @property
    def root(self) -> Path:
        return self.parent / self.run_id

    @property
    def work(self) -> Path:
        return self.root / "work"

    @property
    def baseline(self) -> Path:
        return self.parent / f"{self.run_id}.baseline"

    def remove(self) -> None:
        remove(self.root)
        remove(self.baseline)

    @contextmanager
    def disposable(self) -> Iterator[None]:
        """While they hold no paid work. If we are killed meanwhile, a later launch removes them."""
        marker = self.parent / f"{self.run_id}{DISPOSABLE}"
        with hold(marker) as lock:
            try:
                print(os.getpid(), file=lock, flush=True)
                yield
            finally:
                marker.unlink(missing_ok=True)


def workspace_parent(chosen: Path | None = None) -> Path:
    """Outside the user's home and project, whose instruction files an agent would load."""
    if named := chosen or os.environ.get("RETORT_WORKSPACE_ROOT"):
        return Path(named).expanduser().resolve()
    temporary = Path(tempfile.gettempdir()).resolve()
    # macOS keeps TMPDIR under /var, where Hermes refuses to write.
    if sys.platform == "darwin" or temporary.is_relative_to(Path.home().resolve()):
        temporary = Path("/tmp").resolve()
    return temporary / f"retort-{os.getuid()}"


def make_parent(parent: Path) -> None:
    # Others may pass through but not list it: a service may run as a user of its own.
    parent.mkdir(mode=0o711, parents=True, exist_ok=True)
    if parent.stat().st_uid not in (os.getuid(), 0):
        raise BenchError(
            f"{parent} belongs to another user. Set `workspace_root` in the matrix to your own."
        )
    use(parent)


def sweep(parent: Path) -> None:
    for marker in filter(is_abandoned, parent.glob(f"*{DISPOSABLE}")):
        Folders(parent, marker.stem).remove()
        marker.unlink(missing_ok=True)


@contextmanager
def held_port(parent: Path) -> Iterator[int]:
    """A free port that no other cell gets until this one ends."""
    locks = parent / "ports"
    locks.mkdir(exist_ok=True)
    for port in random.SystemRandom().sample(PORTS, 200):
        lock_path = locks / str(port)
        with lock_path.open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                with socket.socket() as probe:
                    probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            try:
                yield port
            finally:
                lock_path.unlink(missing_ok=True)
            return
    raise BenchError(f"no free port between {PORTS.start} and {PORTS.stop}")
