"""The work's `build.sh`, run at most once for its tests and the checks together."""

from __future__ import annotations

import os
from pathlib import Path

from pytest_retort.languages.common.job import bench_fault, output_of
from pytest_retort.sandboxes.protocol import Box, Completed
from pytest_retort.scoring.checks.values import Limits

SCRIPT = "build.sh"


class Build:
    def __init__(self, top: Path, project: Path, seconds: float = Limits.build) -> None:
        # A project one folder down may keep its `run.sh` at the top.
        self.folder = top if (top / "run.sh").is_file() else project
        self._seconds = seconds
        self._result: Completed | None = None

    @property
    def exists(self) -> bool:
        return os.path.lexists(self.folder / SCRIPT)

    def run(self, box: Box) -> Completed | None:
        """None if there is no script. Raises BenchError if a registry or the disk failed it."""
        if self._result is None and self.exists:
            self._result = box.run(["sh", SCRIPT], cwd=self.folder, timeout=self._seconds)
        result = self._result
        if result and result.returncode and (fault := bench_fault(output_of(result))):
            raise fault
        return result
