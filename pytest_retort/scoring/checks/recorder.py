"""The pytest plugin in the checks' process: it holds the rules that turn outcomes into results."""

from __future__ import annotations

import statistics
import traceback
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from pytest_retort.errors import BenchError, MissingProgram
from pytest_retort.scoring.checks.evidence import SolutionFault, describe, one_line
from pytest_retort.scoring.checks.fixtures import plugin as fixtures
from pytest_retort.scoring.checks.fixtures.observer import Observer
from pytest_retort.scoring.checks.leftovers import Leftovers
from pytest_retort.scoring.checks.values import CheckResult, ChecksError, ChecksResult
from pytest_retort.scoring.checks.wire import Parent

RAN_TO_THE_END = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)


class Recorder:
    def __init__(self, parent: Parent, checks: Path) -> None:
        self._parent, self._checks = parent, checks
        self._observer = Observer()
        self._requirements: dict[str, tuple[str, ...]] = {}
        self._finished: set[str] = set()
        self._evidence: dict[str, str] = {}
        self._error: ChecksError | None = None

    def report(self, exit_code: int) -> ChecksResult | ChecksError:
        if self._error:
            return self._error
        if exit_code == pytest.ExitCode.NO_TESTS_COLLECTED:
            return ChecksError(problem="there is no check in any test_*.py", file=self._checks)
        if exit_code not in RAN_TO_THE_END or self._finished != set(self._requirements):
            return ChecksError(problem=f"pytest stopped early, with exit code {int(exit_code)}")
        answers = self._observer.answer_seconds
        return ChecksResult(
            cases=tuple(
                CheckResult(id, names, id not in self._evidence, self._evidence.get(id, ""))
                for id, names in self._requirements.items()
            ),
            first_answer_seconds=self._observer.first_answer_seconds,
            median_answer_seconds=statistics.median(answers) if answers else None,
        )

    @pytest.hookimpl(wrapper=True)
    def pytest_load_initial_conftests(self) -> Generator[None, None, None]:
        try:
            return (yield)
        except Exception as error:
            self._cannot_import(error, self._checks / "conftest.py")
            raise

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "requirement(*ids): what this check decides")
        config.stash[fixtures.PARENT] = self._parent
        config.stash[fixtures.OBSERVER] = self._observer
        config.pluginmanager.register(fixtures)
        leftovers = Leftovers(self._parent, self._observer, self._requirements, self._evidence)
        config.pluginmanager.register(leftovers)

    def pytest_exception_interact(self, node: object, call: pytest.CallInfo[Any]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            self._cannot_import(call.excinfo.value, node.path)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.skipped:
            file = self._checks / report.fspath
            self._stop(ChecksError(problem="all of its checks are skipped at import", file=file))

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        for item in items:
            names = [str(id) for mark in item.iter_markers("requirement") for id in mark.args]
            self._requirements[item.nodeid] = tuple(dict.fromkeys(names))

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        used = {name for item in session.items for name in getattr(item, "fixturenames", ())}
        try:
            fixtures.load(used)
        except MissingProgram as error:
            self._stop(ChecksError(problem=str(error), missing_program=True))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> bool | None:
        self._parent.ask("begin")
        return True if self._error else None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, object, object]:
        with self._observer.one_check():
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any]
    ) -> Generator[None, object, object]:
        try:
            return (yield)
        except Exception as error:
            is_ours = fixturedef.func.__module__ == fixtures.__name__
            if is_ours and not isinstance(error, SolutionFault | BenchError):
                problem = f"the fixture `{fixturedef.argname}` broke: {one_line(repr(error))}"
                self._stop(ChecksError(problem=problem))
            raise

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.when == "teardown":
            self._finished.add(item.nodeid)
        if call.excinfo:
            self._note_error(call.excinfo.value, item)
        if self._error:
            item.session.shouldstop = self._error.problem
        elif item.nodeid not in self._evidence and (evidence := self._why_unmet(call, report)):
            self._evidence[item.nodeid] = evidence
        return report

    def _why_unmet(self, call: pytest.CallInfo[None], report: pytest.TestReport) -> str | None:
        if hasattr(report, "wasxfail"):
            return "the check is expected to fail (xfail), which meets nothing"
        if report.skipped:
            reason = f" ({call.excinfo.value})" if call.excinfo else ""
            return f"the check was skipped{reason}, which meets nothing"
        if call.excinfo:
            return describe(call.excinfo, self._checks, self._observer.latest())
        return one_line(report.longreprtext) if report.failed else None

    def _note_error(self, error: BaseException, item: pytest.Item) -> None:
        if isinstance(error, BenchError):
            missing = isinstance(error, MissingProgram)
            self._stop(ChecksError(problem=str(error), missing_program=missing))
        elif isinstance(error, pytest.FixtureLookupError):
            problem = f"{item.name} asks for the fixture `{error.argname}`, which cannot be had"
            self._stop(
                ChecksError(problem=problem, file=item.path, line=(item.location[1] or 0) + 1)
            )

    def _cannot_import(self, error: BaseException, file: Path) -> None:
        cause = error.__cause__ or error  # pytest wraps what an import raises
        line = None
        for frame in traceback.extract_tb(cause.__traceback__):
            if Path(frame.filename).is_relative_to(self._checks):
                file, line = Path(frame.filename), frame.lineno
        if isinstance(cause, SyntaxError) and cause.filename:
            file, line = Path(cause.filename), cause.lineno
        problem = f"it cannot be collected: {type(cause).__name__}: {one_line(str(cause))}"
        self._stop(ChecksError(problem=problem, file=file, line=line))

    def _stop(self, error: ChecksError) -> None:
        self._error = self._error or error
