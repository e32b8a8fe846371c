"""The cases of `expect`, which the controller reports after the last cell."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

import pytest

from pytest_retort.matrix.value import Expectation
from pytest_retort.scheduling.gate import gate_cases
from pytest_retort.scheduling.state import CellState
from pytest_retort.session.experiment import Experiment

Phase = Literal["setup", "call", "teardown"]
FAILING_PHASE = {"error": "setup", "failed": "call"}


def report_expectations(
    session: pytest.Session,
    experiment: Experiment,
    expect: Expectation,
    states: Iterable[CellState],
) -> None:
    hook = session.config.hook
    cases = gate_cases(expect, states, experiment.matrix.attempts)
    for name, outcome in cases.items():
        node_id, location = experiment.node_id(name), (experiment.file_id, 0, name)
        phases: list[Phase] = ["setup", "call", "teardown"]
        if outcome.status == "error":
            phases.remove("call")
        session.testscollected += 1
        hook.pytest_runtest_logstart(nodeid=node_id, location=location)
        for phase in phases:
            fails = FAILING_PHASE.get(outcome.status) == phase
            report = pytest.TestReport(
                nodeid=node_id,
                location=location,
                keywords={},
                outcome="failed" if fails else "passed",
                longrepr=outcome.message if fails else None,
                when=phase,
                user_properties=list(outcome.properties),
            )
            hook.pytest_runtest_logreport(report=report)
        hook.pytest_runtest_logfinish(nodeid=node_id, location=location)
