"""The process that the user started: it opens the store, decides, and tells the user."""

from __future__ import annotations

from collections.abc import Callable, Collection, Generator
from contextlib import ExitStack, suppress

import pytest

from pytest_retort.errors import BenchError
from pytest_retort.scheduling.dispatcher import Dispatcher
from pytest_retort.scheduling.leftovers import close_orphans, repair_records
from pytest_retort.scheduling.plan import RunOptions, SessionPlan
from pytest_retort.scheduling.progress import ProgressFile, claim
from pytest_retort.scheduling.race_summary import result_lines
from pytest_retort.scheduling.snapshot import snapshot
from pytest_retort.session.awake import staying_awake
from pytest_retort.session.expectation import report_expectations
from pytest_retort.session.experiment import Experiment, usage_errors
from pytest_retort.session.internals import set_junit_classname
from pytest_retort.session.runner import CellRunner
from pytest_retort.session.signals import Interruption, confirming_ctrl_z
from pytest_retort.session.tables import next_command, plan_lines, summary_lines
from pytest_retort.session.terminal import Terminal, ticking
from pytest_retort.store.database import Store


class Controller:
    def __init__(
        self,
        config: pytest.Config,
        experiment: Experiment,
        selection_notes: list[str],
        interruption: Interruption,
    ) -> None:
        self.experiment = experiment
        self.runner = CellRunner(experiment, interruption, self.link, "main")  # without xdist
        self.worker_count = 1
        self.has_remote_workers = False
        self.on_stop: list[Callable[[str], None]] = []
        self._config = config
        self._selection_notes = selection_notes
        self._interruption = interruption
        self._terminal = Terminal(config, experiment.settings.heartbeat_seconds)
        self._plan: SessionPlan | None = None
        self._dispatcher: Dispatcher | None = None
        self._hook_failed = False
        self._open = ExitStack()

    def link(self) -> Dispatcher:
        if self._dispatcher is None:
            raise BenchError("No cell has been selected.")
        return self._dispatcher

    @property
    def has_work(self) -> bool:
        return self._dispatcher is not None and self._dispatcher.has_work

    def begin(self, names: Collection[str]) -> None:
        """Everything that can refuse does so in here, before the first launch."""
        experiment, context = self.experiment, self.experiment.context
        self._terminal.say(self._selection_notes)
        if not names or self._interruption.reason:
            return
        with usage_errors():
            store = Store(
                context.results_dir, create=True, tell=lambda line: self._terminal.say([line])
            )
            self._open.enter_context(store)
            resumes = experiment.settings.resume is not None
            progress = claim(
                experiment.matrix.name,
                names,
                context.results_dir,
                context.session,
                exclusive=resumes,
            )
            self._open.callback(progress.close)
            refuse = experiment.settings.resume == "missing"
            self._terminal.say(repair_records(experiment.matrix, store, refuse=refuse))
            close_orphans(experiment.matrix, context, store)
            plan = self._make_plan(names, store)
            if experiment.design:
                experiment.design.keep()
            self._plan, self._dispatcher = plan, plan.dispatcher()
        if self._interruption.reason:
            self.interrupt(self._interruption.reason)
        if plan.preflight.calls_model:
            self._open.enter_context(staying_awake())
        self._open.callback(self._tick, plan, progress)
        self._open.enter_context(ticking(lambda: self._tick(plan, progress)))

    def interrupt(self, reason: str) -> None:
        self._interruption.reason = self._interruption.reason or reason
        if self._dispatcher:
            self._dispatcher.interrupt(reason)

    def worker_ended(self, worker: str) -> None:
        if self._dispatcher:
            self._dispatcher.worker_ended(worker)
            self._tell_stored_runs()

    @pytest.hookimpl(wrapper=True, specname="pytest_runtestloop")
    def pytest_runtestloop_around(self, session: pytest.Session) -> Generator[None, object, object]:
        self._terminal.open()
        ctrl_z = confirming_ctrl_z(self._terminal.write_now)
        with self._open, self._interruption.listening(self.interrupt), ctrl_z:
            try:
                result = yield
            finally:
                self._tell_stored_runs()
        if reason := self._interruption.reason:
            raise session.Interrupted(f"{reason}; --retort-resume goes on from here")
        if self._dispatcher and (expect := self.experiment.matrix.expect):
            report_expectations(session, self.experiment, expect, self._dispatcher.states.values())
        return result

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        """Without xdist, this process is its own one worker."""
        if self._config.pluginmanager.has_plugin("dsession") or session.testsfailed:
            return None
        names = {item.name for item in session.items}
        if self._config.option.collectonly:
            self._terminal.say(self._selection_notes)
        elif self.experiment.settings.plan:
            self._show_plan(names)
        else:
            self.begin(names)
        if self._dispatcher:
            self.runner.run_items(session)
        if session.shouldfail:
            raise session.Failed(session.shouldfail)
        if session.shouldstop:
            raise session.Interrupted(session.shouldstop)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        name = self.experiment.name_of(report.nodeid)
        if report.when == "setup" and self._dispatcher:
            self._dispatcher.reported.add(name)
            classname = f"{self.experiment.matrix.name}.{name.partition('[')[0]}"
            set_junit_classname(self._config, report, classname)
        self._tell_stored_runs()

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if self._dispatcher:
            self._dispatcher.release(self.experiment.name_of(nodeid))
            self._tell_stored_runs()

    @pytest.hookimpl(wrapper=True)
    def pytest_report_teststatus(self) -> Generator[None, tuple[str, str, str], object]:
        """Each cell has a line of its own, so it needs no dot."""
        category, _, word = yield
        return category, "", word

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        is_incomplete = self._dispatcher and (self._dispatcher.admission.refusals or self.has_work)
        if session.exitstatus == pytest.ExitCode.OK and (is_incomplete or self._hook_failed):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        self._terminal.close()

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        plan, dispatcher = self._plan, self._dispatcher
        if plan is None or dispatcher is None:
            return
        terminalreporter.write_sep("=", f"retort: {self.experiment.matrix.name}")
        self._terminal.write(summary_lines(dispatcher, calls_model=plan.preflight.calls_model))
        if plan.race is not None:
            self._terminal.write(result_lines(plan.race))
        if dispatcher.recorder.runs:
            here = self._config.invocation_params.dir
            self._terminal.write([next_command(self.experiment.context.results_dir, here)])

    def _make_plan(self, names: Collection[str], store: Store) -> SessionPlan:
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
        plan = SessionPlan(experiment.matrix, cells, experiment.context, store, options)
        self._terminal.say(plan.header())
        return plan

    def _show_plan(self, names: Collection[str]) -> None:
        self._terminal.say(self._selection_notes)
        if names:
            with usage_errors(), Store(self.experiment.context.results_dir) as store:
                self._terminal.write(plan_lines(self._make_plan(names, store)))

    def _tick(self, plan: SessionPlan, file: ProgressFile) -> None:
        if reason := self.link().stopping:
            while self.on_stop:
                self.on_stop.pop()(reason)
        session = self.experiment.context.session
        progress = snapshot(self.link(), session, plan.forecast, self.worker_count)
        self._terminal.heartbeat(progress.running)
        with suppress(BenchError):  # a full disk is reported by the run that meets it
            file.write(progress)

    def _tell_stored_runs(self) -> None:
        """On the main thread, where a user's hook expects to be called."""
        while self._dispatcher and self._dispatcher.stored:
            stored = self._dispatcher.stored.popleft()
            self._terminal.result(stored)
            try:
                self._config.hook.pytest_retort_record(run=stored.run)
            except Exception as error:  # it must not take the running cells down with it
                self._hook_failed = True
                self._terminal.say([f"pytest_retort_record failed for {stored.run.id}: {error!r}"])
