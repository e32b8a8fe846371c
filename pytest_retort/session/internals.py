"""Every use of a private name of pytest or xdist, each with its reason.

tests/session/test_pytest_behaviour.py tests each, and pyproject.toml bounds both versions.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import pytest
from _pytest.config import ConftestImportFailure
from _pytest.junitxml import xml_key
from _pytest.runner import call_and_report


def run_phase(
    item: pytest.Item, when: Literal["setup", "call", "teardown"], **arguments: object
) -> pytest.TestReport:
    """One phase as pytest runs it, but not yet logged: a launch that is retried is no result."""
    return call_and_report(item, when, log=False, **arguments)


@contextmanager
def fresh_fixtures(item: Any) -> Iterator[None]:
    """An item runs again for a retry, and would otherwise keep its fixtures' values."""
    item._initrequest()
    try:
        yield
    finally:
        item._request, item.funcargs = False, None


def tear_down_the_rest(item: pytest.Item) -> pytest.TestReport:
    """For a worker that is stopped between two items. pytest would let an error here crash it."""
    state = item.session._setupstate
    call = pytest.CallInfo.from_call(lambda: state.teardown_exact(None), "teardown")
    report: pytest.TestReport = item.ihook.pytest_runtest_makereport(item=item, call=call)
    return report


def set_junit_classname(config: pytest.Config, report: pytest.TestReport, name: str) -> None:
    """CI systems group by it. The public `record_xml_attribute` does nothing under xdist."""
    if xml := config.stash.get(xml_key, None):
        xml.node_reporter(report).add_attribute("classname", name)


def hide_percentages(reporter: pytest.TerminalReporter) -> None:
    """They belong to the dots, which are off. Their ini key cannot be set by a plugin."""
    reporter._show_progress_info = False


def failed_conftest(error: Exception) -> Path | None:
    """The path of the conftest.py that this error failed to import. pytest exports no such type."""
    return error.path if isinstance(error, ConftestImportFailure) else None


def set_arguments(config: pytest.Config, arguments: Sequence[str]) -> None:
    """xdist hands remote workers these, and has no hook to change them."""
    config.invocation_params = replace(config.invocation_params, args=tuple(arguments))


def tell_xdist_the_item(config: pytest.Config, index: int) -> None:
    """A worker labels each report with this. Its own loop would set it, but needs two items."""
    for plugin in config.pluginmanager.get_plugins():
        if type(plugin).__name__ == "WorkerInteractor":
            vars(plugin)["item_index"] = index
