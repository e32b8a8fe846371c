"""graphify: a graph of the code, built before the clock starts."""

from __future__ import annotations

from pathlib import Path

from pytest_retort.sandboxes.protocol import Box
from pytest_retort.workspace.services import run_setup
from pytest_retort.workspace.tools.program import ProgramTool
from pytest_retort.workspace.tools.protocol import Tool


class Graphify(ProgramTool):
    name = program = "graphify"
    install_hint = "Install it with `uv tool install graphifyy`."
    paths = ("graphify-out",)
    prompt = (
        "graphify is installed, and has mapped whatever code is here into graphify-out/. Before "
        "you read source files, consult graphify-out/GRAPH_REPORT.md, or ask with "
        '`graphify query "QUESTION"` and `graphify explain NAME`. '
        "`graphify update .` maps the code again after you change it."
    )

    def prepare(self, box: Box, path: Path) -> None:
        # Unlike `extract`, `update` calls no model. It fails where a task starts with no code.
        command = [self.program, "update", "."]
        run_setup(box, command, path, what="graphify", harmless="No code files found")


def pytest_retort_tools() -> list[Tool]:
    return [Graphify()]
