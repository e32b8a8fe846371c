"""CI systems group cases by `classname`, which pytest would take from the matrix file alone."""

from __future__ import annotations

import pytest
from _pytest.junitxml import xml_key

from pytest_retort.session.experiment import Experiment


def group_by_task(config: pytest.Config, experiment: Experiment, report: pytest.TestReport) -> None:
    if report.when == "setup" and (xml := config.stash.get(xml_key, None)):
        task = experiment.name_of(report.nodeid).partition("[")[0]
        xml.node_reporter(report).add_attribute("classname", f"{experiment.matrix.name}.{task}")
