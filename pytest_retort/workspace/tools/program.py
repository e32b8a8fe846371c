"""A tool that is one program on the user's PATH."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from pytest_retort.languages.protocol import Environment
from pytest_retort.sandboxes.programs import locate, program_mounts
from pytest_retort.values.attempt import Step
from pytest_retort.workspace.tools.protocol import Tool


class ProgramTool(Tool):
    program: str
    install_hint: str

    def missing(self) -> str | None:
        if locate(self.program, Path()):
            return None
        return f"The tooling {self.name} needs `{self.program}` on PATH. {self.install_hint}"

    def environment(self) -> Environment:
        if (found := locate(self.program, Path())) is None:
            return Environment()
        # Its folder may hold a `python` too, so the cell's own toolchain stays first on PATH.
        return Environment(path=(found.resolve().parent,), mounts=program_mounts(found))

    def was_used(self, steps: Sequence[Step]) -> bool | None:
        """It ran the program, or read what the program wrote."""
        calls = [call for step in steps for call in step.tool_calls]
        if not calls:
            return None
        runs = re.compile(rf"""(?:^|[;&|(\n/]|-l?c\s+['"]?)\s*{re.escape(self.program)}\s""")
        return any(
            (call.kind == "shell" and runs.search(call.target))
            or any(f"{path}/" in call.target for path in self.paths)
            for call in calls
        )
