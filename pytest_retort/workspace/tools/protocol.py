"""What a level of the factor `tooling` offers."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from pytest_retort.languages.protocol import Environment
from pytest_retort.sandboxes.protocol import Box
from pytest_retort.values.attempt import Step
from pytest_retort.values.cell import McpServer


class Tool:
    """As it stands, this is the level `none`."""

    name: str = "none"
    prompt: str = ""  # tells the agent of the tool
    paths: tuple[str, ...] = ()  # its files in the workspace, kept out of the measures
    mcp_servers: tuple[McpServer, ...] = ()

    def missing(self) -> str | None:
        """What is not installed, with the cure."""
        return None

    def environment(self) -> Environment:
        return Environment()

    def lay(self, path: Path) -> None:
        """Add or remove files, before the workspace's one commit."""

    def prepare(self, box: Box, path: Path) -> None:
        """Run its set-up, outside the clock. Raises BenchError."""

    def was_used(self, steps: Sequence[Step]) -> bool | None:
        """Whether the transcript shows the agent using it; None if that cannot be told."""
        return None

    def fingerprint(self) -> str:
        """Changes whenever what the agent gets from this tool changes."""
        return self.prompt
