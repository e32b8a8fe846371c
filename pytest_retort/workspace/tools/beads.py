"""beads: an issue tracker for agents, set up before the clock starts."""

from __future__ import annotations

from pathlib import Path

from pytest_retort.sandboxes.protocol import Box
from pytest_retort.workspace.services import run_setup
from pytest_retort.workspace.tools.program import ProgramTool
from pytest_retort.workspace.tools.protocol import Tool


class Beads(ProgramTool):
    name = "beads"
    program = "bd"
    install_hint = "See https://github.com/gastownhall/beads."
    paths = (".beads",)
    prompt = (
        "Track your work with the issue tracker beads, which is set up here. Split the task with "
        '`bd create "TITLE"`, pick the next part with `bd ready`, and end each with `bd close ID`.'
    )

    def prepare(self, box: Box, path: Path) -> None:
        run_setup(box, [self.program, "init", "--quiet", "--prefix", "task"], path, what="bd init")


def pytest_retort_tools() -> list[Tool]:
    return [Beads()]
