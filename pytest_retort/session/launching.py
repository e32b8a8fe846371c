"""Carries out the controller's order for one item. pytest is told of a cell's last pass alone."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from typing import cast

import pytest
from _pytest.runner import runtestprotocol

from pytest_retort.errors import BenchError, CellFailed, MissingProgram, RetortError
from pytest_retort.launch.rescore import rescore_run
from pytest_retort.launch.steps import Launcher, Watchers
from pytest_retort.scheduling.state import Order, Outcome
from pytest_retort.session.experiment import Experiment
from pytest_retort.session.link import Link, LinkLost
from pytest_retort.session.signals import Interruption
from pytest_retort.values.attempt import Ending, Stop, Usage
from pytest_retort.values.cell import Cell

WAIT_SECONDS = 0.25
SKIPS = ("skipped", "capped")


@dataclass
class Pass:
    """One trip of an item through setup, call and teardown."""

    launcher: Launcher | None = None
    outcome: Outcome | None = None  # still None after setup: the cell goes round again


PASS = pytest.StashKey[Pass]()


def launcher_of(item: pytest.Item) -> Launcher:
    launcher = item.stash[PASS].launcher if PASS in item.stash else None
    if launcher is None:
        raise BenchError("The retort fixtures serve only the cells of a --retort-matrix.")
    return launcher


def assert_verdict(item: pytest.Item) -> None:
    outcome = item.stash[PASS].outcome
    if outcome and outcome.status != "passed":
        raise CellFailed(outcome.message)


class Launching:
    def __init__(
        self, experiment: Experiment, interruption: Interruption, link: Callable[[], Link]
    ) -> None:
        self._experiment = experiment
        self._interruption = interruption
        self._link = link

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool:
        try:
            self._obey(item, self._link().ask(item.name))
            if self._interruption.reason:
                self._link().interrupt(self._interruption.reason)
        except LinkLost as error:
            item.session.shouldstop = str(error)
        return True

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        """The fixtures run in here, so this is where a launch becomes a row, whatever raised."""
        current = item.stash[PASS]
        if current.launcher is None:
            yield
        else:
            try:
                with self._interruption.breakable():
                    yield
            except BaseException as error:
                current.outcome = self._conclude_broken(item, current.launcher, error)
                if not isinstance(error, RetortError | KeyboardInterrupt):
                    raise  # from a user's fixture, whose author wants the traceback
            else:
                current.outcome = self._conclude(item, current.launcher)
        if (outcome := current.outcome) is None or outcome.status in SKIPS:
            pytest.skip(outcome.message if outcome else "it goes round again")
        if outcome.status not in ("passed", "failed"):
            raise BenchError(outcome.message)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        error = call.excinfo.value if call.excinfo else None
        if isinstance(error, CellFailed | RetortError):
            report.longrepr = str(error)
        elif report.skipped and isinstance(report.longrepr, tuple):
            report.longrepr = (str(item.path), 1, report.longrepr[2])
        if isinstance(error, CellFailed) and report.failed and self._experiment.matrix.expect:
            report.outcome = "skipped"
            report.wasxfail = f"`expect` decides for the stack. {error}"
        return report

    def _obey(self, item: pytest.Item, order: Order) -> None:
        cell = self._experiment.cells[item.name]
        if order.action == "wait":
            time.sleep(WAIT_SECONDS)
        elif order.action == "launch":
            self._run(item, Pass(launcher=self._launcher(item.name, cell, order)))
        elif outcome := order.outcome or self._score_again(item.name, cell, order):
            self._run(item, Pass(outcome=outcome))

    def _run(self, item: pytest.Item, current: Pass) -> None:
        function = cast("pytest.Function", item)
        item.stash[PASS] = current
        item.location = (self._experiment.file_id, 0, item.name)
        fixtures = function.fixturenames
        if current.launcher is None:
            function.fixturenames = ["request"]
        try:
            # Naming the parent as the next item tears down this item's fixtures and no wider ones.
            reports = runtestprotocol(item, log=False, nextitem=cast("pytest.Item", item.parent))
        finally:
            function.fixturenames = fixtures
            del item.stash[PASS]
        if current.outcome:
            item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
            for report in reports:
                report.user_properties = [*current.outcome.properties, *report.user_properties]
                item.ihook.pytest_runtest_logreport(report=report)
            item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)

    def _launcher(self, name: str, cell: Cell, order: Order) -> Launcher:
        link, interruption, context = self._link(), self._interruption, self._experiment.context

        def progress(usage: Usage, seconds: float) -> Stop | None:
            stop = link.progress(name, usage, seconds)
            if stop is None and interruption.reason:
                return Stop(ending=Ending.INTERRUPTED, detail=interruption.reason)
            return stop

        return Launcher(
            replace(cell, launch=order.launch, attempt=order.attempt, earlier=order.earlier),
            order.run_id,
            context,
            Watchers(
                written=lambda launch: link.journal(name, launch),
                progress=progress,
                shield=interruption.shielded,
            ),
            first_try=context.folder(order.first_try) if order.first_try else None,
            prepare=order.prepare,
        )

    def _conclude(self, item: pytest.Item, launcher: Launcher) -> Outcome | None:
        values = cast("pytest.Function", item).funcargs
        steps = (values[f"retort_{step}"] for step in ("workspace", "attempt", "score"))
        try:
            launcher.conclude(*steps)  # type: ignore[arg-type]
        except Exception as error:
            return self._conclude_broken(item, launcher, error)
        launcher.journal.close()
        return self._link().finish(item.name)

    def _conclude_broken(
        self, item: pytest.Item, launcher: Launcher, error: BaseException
    ) -> Outcome | None:
        is_skip = isinstance(error, pytest.skip.Exception | pytest.xfail.Exception) or (
            isinstance(error, MissingProgram) and self._experiment.settings.skip_missing
        )
        if is_skip and not launcher.journal.started:
            return self._link().abandon(item.name, str(error))
        problem = ""
        try:
            launcher.conclude_broken(error)
        except BenchError as unwritable:
            problem = f"results cannot be stored: {unwritable}"
        launcher.journal.close()
        return self._link().finish(item.name, problem)

    def _score_again(self, name: str, cell: Cell, order: Order) -> Outcome | None:
        context = self._experiment.context
        folder, problem = context.folder(order.run_id), ""
        try:
            with self._interruption.breakable():
                score = rescore_run(
                    folder,
                    cell,
                    context.registry,
                    hidden=context.hidden,
                    parent=context.workspace_root,
                )
            folder.add_score(score)
        except KeyboardInterrupt as stop:
            return self._link().abandon(name, f"not scored: {stop}")
        except BenchError as unwritable:
            problem = f"results cannot be stored: {unwritable}"
        return self._link().finish(name, problem)
