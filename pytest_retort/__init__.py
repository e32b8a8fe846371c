"""Run coding-agent experiments as pytest suites.

What `__all__` lists here and in `pytest_retort.testing` is public, with the members that
docs/reference.md names. The rest is private.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pytest_retort.agents.protocol import Agent, Job, Readiness
    from pytest_retort.errors import (
        BadInput,
        BenchError,
        CellFailed,
        MissingProgram,
        NotMeasured,
        SettingRefused,
    )
    from pytest_retort.languages.protocol import Environment, Language, Site, SuiteRequest
    from pytest_retort.sandboxes.protocol import Box, BoxSpec, Completed, Mount, Process, Sandbox
    from pytest_retort.scoring.measures.protocol import Measure, Work
    from pytest_retort.values.attempt import Attempt, Ending, Step, Stop, ToolCall, Usage
    from pytest_retort.values.cell import Cell, Limits, McpServer, Profile, SandboxSettings
    from pytest_retort.values.run import Run
    from pytest_retort.values.score import (
        CaseResult,
        Measurement,
        RequirementResult,
        Score,
        SuiteResult,
        WrittenFile,
    )
    from pytest_retort.values.task import Task
    from pytest_retort.workspace.layout import Workspace
    from pytest_retort.workspace.tools.protocol import Tool

__all__ = [
    "Agent", "Attempt", "BadInput", "BenchError", "Box", "BoxSpec", "CaseResult", "Cell",
    "CellFailed", "Completed", "Ending", "Environment", "Job", "Language", "Limits", "McpServer",
    "Measure", "Measurement", "MissingProgram", "Mount", "NotMeasured", "Process", "Profile",
    "Readiness", "RequirementResult", "Run", "Sandbox", "SandboxSettings", "Score",
    "SettingRefused", "Site", "Step", "Stop", "SuiteRequest", "SuiteResult", "Task", "Tool",
    "ToolCall", "Usage", "Work", "Workspace", "WrittenFile",
]  # fmt: skip

# Searched in order when a name is first used: every pytest run imports this package.
_HOMES = (
    "errors",
    *("values.attempt", "values.task", "values.cell", "values.run", "values.score"),
    *("sandboxes.protocol", "languages.protocol", "workspace.layout", "workspace.tools.protocol"),
    *("agents.protocol", "scoring.measures.protocol"),
)


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        module = importlib.import_module(f"{__name__}.{home}")
        if hasattr(module, name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
