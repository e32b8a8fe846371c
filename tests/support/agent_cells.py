"""Cells and trials for the agents' tests."""

from contextlib import contextmanager
from pathlib import Path

from pytest_retort.testing import ModelServer
from pytest_retort.testing.trial import trial
from pytest_retort.values.cell import Cell, Limits, Profile
from pytest_retort.values.task import Task
from tests.support.hermetic import real_agents
from tests.support.suites import (
    ClaudeCodeSuite,
    CodexSuite,
    GeminiSuite,
    HermesSuite,
    OmpSuite,
    OpencodeSuite,
)

CLIS = {"claude": ClaudeCodeSuite, "codex": CodexSuite}
OTHER_CLIS = {
    "gemini": GeminiSuite,
    "opencode": OpencodeSuite,
    "hermes": HermesSuite,
    "omp": OmpSuite,
}


def cell_for(agent, *, limits=None, model=None, effort=None, cell=None, **profile):
    """Further keywords are the profile's; `cell` holds further fields of the cell."""
    task = Task(name="greeting", prompt="Say hello.", folder=Path.home() / "task")
    return Cell(
        **{"task": task, **(cell or {})},
        profile=Profile(name=agent.name, kind=agent.name, **profile),
        model=model,
        effort=effort,
        limits=Limits(**{"timeout_minutes": 3, **(limits or {})}),
    )


@contextmanager
def scripted(monkeypatch, cli, script, *, sandbox=None, language=None, **settings):
    """Yields a trial of a real CLI, and the server that it talks to."""
    real_agents(monkeypatch, cli)
    suite = {**CLIS, **OTHER_CLIS}[cli]
    with ModelServer(script) as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        cell = cell_for(suite.agent, **{"model": suite.model, **settings})
        with trial(suite.agent, cell, sandbox=sandbox, language=language) as run:
            yield run, server


def counts(usage):
    return (usage.input_tokens, usage.cached_tokens, usage.cache_write_tokens, usage.output_tokens)


def served_counts(tokens):
    return (tokens.input, tokens.cached, tokens.cache_write, tokens.output)


def calls(steps):
    return [call for step in steps for call in step.tool_calls]
