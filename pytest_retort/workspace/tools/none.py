"""The level `none`: the agent as it comes."""

from __future__ import annotations

from pytest_retort.workspace.tools.protocol import Tool


def pytest_retort_tools() -> list[Tool]:
    return [Tool()]
