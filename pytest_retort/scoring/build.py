"""The work's `build.sh`, run at most once for its tests and the checks together."""

from __future__ import annotations

import os
import re
from pathlib import Path

from pytest_retort.errors import BenchError
from pytest_retort.languages.common.job import download_fault, harness_fault, output_of
from pytest_retort.languages.common.sources import text_of
from pytest_retort.sandboxes.protocol import Box, Completed
from pytest_retort.scoring.checks.values import Timeouts
from pytest_retort.workspace.layout import Workspace

SCRIPT = "build.sh"
INSTALLER_LINE = re.compile(r"(?m)^(?:npm (?:error|ERR!)|gyp |curl: ).*")


class Build:
    def __init__(
        self, workspace: Workspace, project: Path, seconds: float = Timeouts.build
    ) -> None:
        top = workspace.path / workspace.workdir
        # A project one folder down may keep its `run.sh` at the top.
        self.folder = top if (top / "run.sh").is_file() else project
        self._workspace, self._seconds = workspace, seconds
        self._fault: BenchError | None = None
        self._result: Completed | None = None

    @property
    def exists(self) -> bool:
        return os.path.lexists(self.folder / SCRIPT)

    def run(self, box: Box) -> Completed | None:
        """None if there is no script. Raises BenchError if a registry or the disk failed it."""
        if self._result is None and self.exists:
            pip_log = self._workspace.scratch() / "pip.log"
            self._result = box.run(
                ["sh", SCRIPT],
                cwd=self.folder,
                env={"PIP_LOG": str(pip_log)},
                timeout=self._seconds,
            )
            if self._result.returncode:
                said = output_of(self._result)
                installers = "\n".join(INSTALLER_LINE.findall(said))  # a compiler quotes the source
                self._fault = (
                    harness_fault(said) or download_fault(installers) or _pip_fault(said, pip_log)
                )
        if self._fault:
            raise self._fault
        return self._result


def _pip_fault(said: str, log: Path) -> BenchError | None:
    """pip calls a package missing when its index is down, and tells the truth only in its log."""
    if "No matching distribution" not in said:
        return None
    return harness_fault("\n".join(re.findall(r"Could not fetch URL .*", text_of(log))))
