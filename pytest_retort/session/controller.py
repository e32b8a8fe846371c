"""The process that the user started: it opens the store, decides, and tells the user."""

from __future__ import annotations

from collections.abc import Callable, Collection, Generator
from contextlib import ExitStack, suppress

import pytest

from pytest_retort.errors import BenchError
from pytest_retort.scheduling.dispatcher import Coordinator
from pytest_retort.scheduling.plan import RunOptions, SessionPlan
from pytest_retort.scheduling.progress import ProgressFile, claim
from pytest_retort.scheduling.race import Race
from pytest_retort.scheduling.race_summary import result_lines
from pytest_retort.scheduling.recorder import close_orphans
from pytest_retort.session import collection
from pytest_retort.session.awake import staying_awake
from pytest_retort.session.expectation import report_expectations
from pytest_retort.session.experiment import Experiment, usage_errors
from pytest_retort.session.junit import group_by_task
from pytest_retort.session.plan import plan_lines
from pytest_retort.session.signals import Interruption
from pytest_retort.session.summary import next_step, summary_lines
from pytest_retort.session.terminal import Terminal, ticking
from pytest_retort.store.database import Store
from pytest_retort.values.run import Run


class Controller:
    def __init__(
        self,
        config: pytest.Config,
        experiment: Experiment,
        collected: collection.Collection,
        interruption: Interruption,
    ) -> None:
        self.experiment = experiment
        self.worker_count = 1
        self.has_remote_workers = False
        self.on_stop: list[Callable[[str], None]] = []
        self._config = config
        self._selection_notes = collected.selection.notes
        self._interruption = interruption
        self._terminal = Terminal(config, experiment.settings.heartbeat_seconds)
        self._coordinator: Coordinator | None = None
        self._race: Race | None = None
        self._calls_model = True
        self._reported: set[str] = set()
        self._hook_failed = False
        self._open = ExitStack()

    def link(self) -> Coordinator:
        if self._coordinator is None:
            raise BenchError("No cell has been selected.")
        return self._coordinator

    @property
    def has_work(self) -> bool:
        return self._coordinator is not None and self._coordinator.has_work

    def begin(self, names: Collection[str]) -> None:
        """Everything that can refuse does so in here, before the first launch."""
        experiment, context = self.experiment, self.experiment.context
        self._terminal.say(self._selection_notes)
        if not names or self._interruption.reason:
            return
        with usage_errors():
            store = self._open.enter_context(Store(context.results_dir, create=True))
            resumes = experiment.settings.resume is not None
            progress = claim(experiment.matrix.name, names, context, exclusive=resumes)
            self._open.callback(progress.close)
            close_orphans(experiment.matrix, context, store)
            plan = self._plan(names, store)
            self._terminal.say(plan.header())
            self._calls_model = plan.preflight.calls_model
            if experiment.design:
                experiment.design.keep()
            self._coordinator, self._race = plan.coordinator(), plan.race
        if self._calls_model:
            self._open.enter_context(staying_awake())
        self._open.callback(self._write_progress, progress)
        self._open.enter_context(ticking(lambda: self._tick(progress)))

    def assign(self) -> str | None:
        if self._coordinator and self._interruption.reason:
            self._coordinator.interrupt(self._interruption.reason)
        return self._coordinator.assign() if self._coordinator else None

    def release(self, name: str) -> None:
        self.link().release(name, reported=name in self._reported)
        self._tell_events()

    @pytest.hookimpl(wrapper=True, specname="pytest_runtestloop")
    def pytest_runtestloop_around(self, session: pytest.Session) -> Generator[None, object, object]:
        self._terminal.open()
        with self._open, self._interruption.listening(self._interrupt):
            try:
                result = yield
            finally:
                self._tell_events()
        stopping = self._interruption.reason or (self._coordinator and self._coordinator.stopping)
        if stopping:
            raise session.Interrupted(f"{stopping}; --retort-resume goes on from here")
        if self._coordinator and (expect := self.experiment.matrix.expect):
            report_expectations(session, self.experiment, expect, self._coordinator)
        return result

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        """Without xdist, this process is its own one worker."""
        if self._config.pluginmanager.has_plugin("dsession") or session.testsfailed:
            return None
        items = {item.name: item for item in session.items}
        if self._config.option.collectonly:
            self._terminal.say(self._selection_notes)
        elif self.experiment.settings.plan:
            self._show_plan(items)
        else:
            self.begin(items)
        while name := self.assign():
            self._config.hook.pytest_runtest_protocol(item=items[name], nextitem=None)
            self.release(name)
            if session.shouldfail:
                raise session.Failed(session.shouldfail)
            if session.shouldstop:
                raise session.Interrupted(session.shouldstop)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reported.add(self.experiment.name_of(report.nodeid))
        group_by_task(self._config, self.experiment, report)
        self._tell_events()

    @pytest.hookimpl(wrapper=True)
    def pytest_report_teststatus(self) -> Generator[None, tuple[str, str, str], object]:
        """Each cell has a line of its own, so it needs no dot."""
        category, _, word = yield
        return category, "", word

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        is_incomplete = self._coordinator and (self._coordinator.cut_short or self.has_work)
        if session.exitstatus == pytest.ExitCode.OK and (is_incomplete or self._hook_failed):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        self._terminal.close()

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._coordinator:
            terminalreporter.write_sep("=", f"retort: {self.experiment.matrix.name}")
            for line in summary_lines(self._coordinator, calls_model=self._calls_model):
                terminalreporter.write_line(line)
        if self._race is not None:
            self._terminal.write(result_lines(self._race))
        if self._coordinator and self._coordinator.runs:
            here = self._config.invocation_params.dir
            self._terminal.write([next_step(self.experiment.context.results_dir, here)])

    def _plan(self, names: Collection[str], store: Store) -> SessionPlan:
        experiment, settings = self.experiment, self.experiment.settings
        options = RunOptions(
            resume=settings.resume,
            budget_usd=settings.budget_usd,
            race=settings.race,
            backoff_seconds=settings.backoff_seconds,
            workers=self.worker_count,
            remote=self.has_remote_workers,
        )
        cells = [cell for name, cell in experiment.cells.items() if name in names]
        return SessionPlan(experiment.matrix, cells, experiment.context, store, options)

    def _show_plan(self, names: Collection[str]) -> None:
        self._terminal.say(self._selection_notes)
        if names:
            with usage_errors(), Store(self.experiment.context.results_dir) as store:
                plan = self._plan(names, store)
                self._terminal.say(plan.header())
                self._terminal.write(plan_lines(plan))

    def _interrupt(self, reason: str) -> None:
        if self._coordinator:
            self._coordinator.interrupt(reason)

    def _tick(self, progress: ProgressFile) -> None:
        if reason := self.link().stopping:
            while self.on_stop:
                self.on_stop.pop()(reason)
        self._write_progress(progress)

    def _write_progress(self, progress: ProgressFile) -> None:
        snapshot = self.link().snapshot()
        self._terminal.heartbeat(snapshot.running)
        with suppress(BenchError):  # a full disk is reported by the run that meets it
            progress.write(snapshot)

    def _tell_events(self) -> None:
        """On the main thread, where a user's hook expects to be called."""
        while self._coordinator and self._coordinator.events:
            event = self._coordinator.events.popleft()
            self._terminal.result(event)
            self._record(event.run)

    def _record(self, run: Run) -> None:
        try:
            self._config.hook.pytest_retort_record(run=run)
        except Exception as error:  # it must not take the running cells down with it
            self._hook_failed = True
            self._terminal.say([f"pytest_retort_record failed for {run.id}: {error!r}"])
