"""The conformance suite catches a wrong agent, and the docs say what it declares."""

from dataclasses import replace

import pytest

from pytest_retort.agents.codex import Codex
from pytest_retort.testing import Say
from pytest_retort.testing.conformance import AgentConformance
from pytest_retort.values.attempt import Ending
from tests.support.hermetic import real_agents
from tests.support.programs import PROJECT
from tests.support.suites import SUITES


class CountsCacheTwice(Codex):
    def run(self, job):
        attempt = super().run(job)
        usage = attempt.usage
        fresh = usage.input_tokens + usage.cache_write_tokens
        return replace(attempt, usage=replace(usage, input_tokens=fresh))


class TestAWrongAgent:
    agent, model, effort, network = CountsCacheTwice(), "gpt-5.6-terra", None, "open"
    unsupported = inexact = ()
    profile, stage = AgentConformance.profile, AgentConformance.stage
    check, check_usage = AgentConformance.check, AgentConformance.check_usage

    @pytest.mark.slow
    def test_it_is_caught(self, stage, monkeypatch):
        real_agents(monkeypatch, "codex")
        run, server = stage([Say()])
        with pytest.raises(AssertionError, match="were served"):
            self.check(run.run(), server, Ending.FINISHED)


def support(suite, scenario):
    if scenario in suite.unsupported:
        return f"no: {suite.unsupported[scenario]}"
    return f"partial: {suite.inexact[scenario]}" if scenario in suite.inexact else "yes"


def support_table(suites):
    """A row for each test of the conformance suite, in Markdown."""
    scenarios = [name[5:] for name in vars(AgentConformance) if name.startswith("test_")]
    rows = [["", *(f"`{suite.agent.name}`" for suite in suites)], ["---"] * (len(suites) + 1)]
    rows += [[name.replace("_", " "), *(support(s, name) for s in suites)] for name in scenarios]
    rows.append(["version tested", *(getattr(s.agent, "tested_version", "") for s in suites)])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def test_the_docs_table_is_the_suites():
    table = support_table(SUITES)
    assert table in (PROJECT / "docs/agents.md").read_text(), f"Put this in the page:\n{table}"
