"""Watches the machine during one phase of a launch: room on the disk, inodes, pauses, memory."""

from __future__ import annotations

import os
import re
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from pytest_retort.languages.protocol import NEVER_PROJECTS
from pytest_retort.launch.readiness import ROOM_WHEN_FULL
from pytest_retort.pauses import SHORTEST_PAUSE, pause_clock
from pytest_retort.trees import is_folder, walk
from pytest_retort.workspace.layout import TOOLCHAIN

SAMPLE_SECONDS = 0.02
FULL = {"space": ROOM_WHEN_FULL, "inodes": 10}  # bytes, and files
# With less room than this at the start, honest work could use it up.
FAIR_ROOM = {"space": 50_000_000, "inodes": 500}
GENERATED = NEVER_PROJECTS | {TOOLCHAIN}


class MachineWatch:
    """`root` is the cell's own folder. What the work does to the disk is no disturbance."""

    def __init__(self, root: Path) -> None:
        self.seconds_paused = 0.0
        self.ran_out_of_memory = False
        self.is_full = False
        # The work's files and their sizes, if they took most of the room.
        self.filling: dict[Path, int] = {}
        self._root = root
        self._exhausted: set[str] = set()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        self._began, self._room = time.time(), _room(self._root)
        self._next_look = {kind: room * 0.4 for kind, room in self._room.items()}
        self._before = _seconds_stopped(), _memory_kills()
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._done.set()
        self._thread.join()
        self._sample()
        stopped, kills = self._before
        if (paused := _seconds_stopped() - stopped) > SHORTEST_PAUSE:
            self.seconds_paused = paused
        self.ran_out_of_memory = _memory_kills() != kills

    @property
    def disk_was_full(self) -> bool:
        return bool(self._exhausted) and not self.filling

    @property
    def work_filled_disk(self) -> bool:
        return bool(self._exhausted and self.filling)

    @property
    def disturbances(self) -> str:
        seen = [f"the disk ran out of {kind}" for kind in sorted(self._exhausted)]
        seen = seen if self.disk_was_full else []
        if self.seconds_paused:
            seen.append(f"it was paused for {self.seconds_paused:.0f} s")
        return "; ".join(seen)

    def _watch(self) -> None:
        while not self._done.wait(SAMPLE_SECONDS):
            self._sample()

    def _sample(self) -> None:
        room = _room(self._root)
        self.is_full = any(room[kind] < FULL[kind] for kind in FULL)
        for kind, left in room.items():
            # Looked at as the room shrinks, since the work may delete its files once it is gone.
            if left < self._next_look[kind] and self._room[kind] > FAIR_ROOM[kind]:
                self._next_look[kind] = left / 2
                written = _written_since(self._root, self._began)
                taken = sum(written.values()) if kind == "space" else len(written)
                if taken > self._room[kind] / 2:
                    self.filling = written
            if left < FULL[kind]:
                self._exhausted.add(kind)


def _room(folder: Path) -> dict[str, float]:
    """The least of the folder's disk and the one for temporary files. Some have no inodes."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    disks = [os.statvfs(existing), os.statvfs(tempfile.gettempdir())]
    return {
        "space": min(disk.f_bavail * disk.f_frsize for disk in disks),
        "inodes": min(disk.f_favail if disk.f_files else float("inf") for disk in disks),
    }


def _written_since(root: Path, moment: float) -> dict[Path, int]:
    """Their sizes. Dependencies and build output are left out, since honest work needs them."""
    found = {}
    for _, entries in walk(root):
        entries[:] = [e for e in entries if e.name[0] != "." and e.name not in GENERATED]
        for entry in entries:
            with suppress(OSError):
                status = entry.stat(follow_symlinks=False)
                if not is_folder(entry) and status.st_ctime >= moment - 0.05:
                    found[Path(entry.path)] = status.st_blocks * 512
    return found


def _seconds_stopped() -> float:
    """A suspend counts too: time.monotonic stands still during one, and this clock does not."""
    with_sleep = time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))
    return with_sleep - pause_clock().running_time()


def _memory_kills() -> list[str]:
    with suppress(OSError):
        return re.findall(r"oom_kill \d+", Path("/proc/vmstat").read_text())
    return []
