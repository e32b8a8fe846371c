"""Runs the items that the dispatcher orders, in this process or in an xdist worker.

The hooks come in pytest's own order. Two things differ, since runs are paid for: the next item is
chosen only when this one has ended, and a launch that is followed by another logs no report.
"""

from __future__ import annotations

from collections.abc import Callable, Generator
from dataclasses import replace
from typing import cast

import pytest

from pytest_retort.errors import BenchError, CellFailed, MissingProgram, RetortError
from pytest_retort.launch.containers import release_container
from pytest_retort.launch.journal import Journal, LaunchRequest, Listener
from pytest_retort.launch.record import record_error
from pytest_retort.launch.scoring import rescore
from pytest_retort.scheduling.state import Order, Outcome
from pytest_retort.session import internals
from pytest_retort.session.experiment import Experiment
from pytest_retort.session.fixtures import JOURNAL
from pytest_retort.session.link import Link, LinkLost
from pytest_retort.session.signals import Interruption
from pytest_retort.values.attempt import Ending, Stop, Usage

ORDER = pytest.StashKey[Order]()  # taken out when it is obeyed, so that it is never bought twice
OUTCOME = pytest.StashKey["Outcome | None"]()  # None after setup: the cell goes round again
SKIPS = ("skipped", "capped")
# pytest's own protocol, which ours stands in for, and that of a plugin that would rerun failures.
OTHER_PROTOCOLS = ("runner", "rerunfailures")


def assert_verdict(item: pytest.Item) -> None:
    outcome = item.stash[OUTCOME]
    if outcome and outcome.status != "passed":
        raise CellFailed(outcome.message)


class CellRunner:
    def __init__(
        self,
        experiment: Experiment,
        interruption: Interruption,
        link: Callable[[], Link],
        name: str,
    ) -> None:
        self._experiment = experiment
        self._interruption = interruption
        self._link = link
        self._name = name  # of this worker
        self._items: dict[str, pytest.Item] = {}
        self._expects_more: pytest.Item | None = None  # the last item, if wider fixtures outlive it

    def run_items(self, session: pytest.Session) -> None:
        self._items = {item.name: item for item in session.items}
        index_of = {name: index for index, name in enumerate(self._items)}
        plugins = session.config.pluginmanager
        others = [plugin for plugin in map(plugins.get_plugin, OTHER_PROTOCOLS) if plugin]
        protocol = plugins.subset_hook_caller("pytest_runtest_protocol", others)
        try:
            while not (session.shouldfail or session.shouldstop) and (order := self._next_order()):
                item = self._items[order.name]
                item.stash[ORDER], item.stash[OUTCOME] = order, order.outcome
                internals.tell_xdist_the_item(session.config, index_of[order.name])
                protocol(item=item, nextitem=self._items.get(order.likely_next or ""))
        except LinkLost as error:
            session.shouldstop = str(error)
        if (last := self._expects_more) and (report := internals.tear_down_the_rest(last)).failed:
            last.ihook.pytest_runtest_logreport(report=report)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        hook = item.ihook
        hook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        with internals.fresh_fixtures(item):
            setup = internals.run_phase(item, "setup")
            if has_outcome := item.stash[OUTCOME] is not None:
                hook.pytest_runtest_logreport(report=setup)
            if setup.passed:
                hook.pytest_runtest_logreport(report=internals.run_phase(item, "call"))
            self._expects_more = item if self._has_more(item.session) else None
            # Its parent stands for an unknown neighbour: this item's fixtures end, no wider ones.
            following = (nextitem or item.parent) if self._expects_more else None
            teardown = internals.run_phase(item, "teardown", nextitem=following)
            if has_outcome or teardown.failed:
                hook.pytest_runtest_logreport(report=teardown)
        hook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        """The fixtures run in here, so this is where a launch becomes a row, whatever raised."""
        if order := item.stash.get(ORDER, None):
            del item.stash[ORDER]
        try:
            if order and order.action == "launch":
                yield from self._launch(item, order)
            else:
                if order and order.action == "score":
                    item.stash[OUTCOME] = self._score_again(order)
                yield from _without_fixtures(cast("pytest.Function", item))
        finally:
            if outcome := item.stash[OUTCOME]:
                item.user_properties[:0] = outcome.properties
        if outcome is None or outcome.status in SKIPS:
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

    def _next_order(self) -> Order | None:
        while True:
            if self._interruption.reason:
                self._link().interrupt(self._interruption.reason)
            order = self._link().next_order(self._name)
            if order is None or order.action != "wait":
                return order

    def _has_more(self, session: pytest.Session) -> bool:
        is_stopping = session.shouldfail or session.shouldstop or self._interruption.reason
        return not is_stopping and self._link().has_more(self._name)

    def _launch(self, item: pytest.Item, order: Order) -> Generator[None, None, None]:
        journal = item.stash[JOURNAL] = self._journal(order)
        try:
            with self._interruption.breakable():
                yield
        except BaseException as error:
            item.stash[OUTCOME] = self._finish_broken(order.name, journal, error)
            if not isinstance(error, RetortError | KeyboardInterrupt):
                raise  # from a user's fixture, whose author wants the traceback
        else:
            journal.close()
            item.stash[OUTCOME] = self._link().finish(order.name)
        finally:
            del item.stash[JOURNAL]

    def _journal(self, order: Order) -> Journal:
        link, interruption = self._link(), self._interruption

        def progress(usage: Usage, seconds: float) -> Stop | None:
            stop = link.progress(order.name, usage, seconds)
            if stop is None and interruption.reason:
                return Stop(ending=Ending.INTERRUPTED, detail=interruption.reason)
            return stop

        cell = self._experiment.cells[order.name]
        request = LaunchRequest(
            cell=replace(cell, launch=order.launch, attempt=order.attempt, earlier=order.earlier),
            run_id=order.run_id,
            first_try=order.first_try,
            load_model=order.load_model,
            judge_refusal=order.judge_refusal,
            task_is_checked=order.task_is_checked,
        )
        listener = Listener(
            written=lambda launch: link.journal(order.name, launch),
            progress=progress,
            shield=interruption.shielded,
        )
        return Journal(request, self._experiment.context, listener)

    def _finish_broken(self, name: str, journal: Journal, error: BaseException) -> Outcome | None:
        is_skip = isinstance(error, pytest.skip.Exception | pytest.xfail.Exception) or (
            isinstance(error, MissingProgram) and self._experiment.settings.skip_missing
        )
        if is_skip and not journal.started:
            return self._link().abandon(name, str(error))
        problem = ""
        try:
            record_error(error, self._experiment.context, journal)
        except BenchError as unwritable:
            problem = f"results cannot be stored: {unwritable}"
        journal.close()
        return self._link().finish(name, problem)

    def _score_again(self, order: Order) -> Outcome | None:
        context = self._experiment.context
        folder, problem = context.folder(order.run_id), ""
        try:
            with self._interruption.breakable():
                score = rescore(folder, self._experiment.cells[order.name], context)
            folder.add_score(score)  # an error too: a verdict from other checks must not count
            release_container(self._experiment.cells[order.name], folder, context)
        except KeyboardInterrupt as stop:
            return self._link().abandon(order.name, f"not scored: {stop}")
        except BenchError as unwritable:
            problem = f"results cannot be stored: {unwritable}"
        return self._link().finish(order.name, problem)


def _without_fixtures(function: pytest.Function) -> Generator[None, None, None]:
    """They would run the agent."""
    names, function.fixturenames = function.fixturenames, ["request"]
    try:
        yield
    finally:
        function.fixturenames = names
