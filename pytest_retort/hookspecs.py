"""Every hook. Implement them in a `conftest.py` or in a pytest plugin."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from collections.abc import Iterable

    from pytest_retort.agents.protocol import Agent
    from pytest_retort.languages.protocol import Language
    from pytest_retort.sandboxes.protocol import Sandbox
    from pytest_retort.scoring.measures.protocol import Measure
    from pytest_retort.values.run import Run
    from pytest_retort.workspace.tools.protocol import Tool


@pytest.hookspec
def pytest_retort_record(run: Run) -> None:
    """Called on the controller once for each launch, after its row is stored."""


@pytest.hookspec
def pytest_retort_agents() -> Iterable[Agent] | None:
    """Return agents: each name becomes a `kind` and a level of the factor `agent`."""


@pytest.hookspec
def pytest_retort_languages() -> Iterable[Language] | None:
    """Return languages: each name becomes a level of the factor `language`."""


@pytest.hookspec
def pytest_retort_sandboxes() -> Iterable[Sandbox] | None:
    """Return sandboxes: each name becomes a value of `sandbox`."""


@pytest.hookspec
def pytest_retort_tools() -> Iterable[Tool] | None:
    """Return tools: each name becomes a level of the factor `tooling`."""


@pytest.hookspec
def pytest_retort_measures() -> Iterable[Measure] | None:
    """Return measures: their figures are stored with each score."""
