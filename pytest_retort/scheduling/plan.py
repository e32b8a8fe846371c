"""From the selected cells and the store's history to all that a session starts with."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pytest_retort.agents.driving.environment import SCRIPTED_MODEL
from pytest_retort.errors import BenchError
from pytest_retort.launch.context import RunContext
from pytest_retort.launch.readiness import toolchain_version
from pytest_retort.matrix.value import Matrix
from pytest_retort.planning.forecast.cells import Forecast
from pytest_retort.planning.history import EarlierResults
from pytest_retort.planning.race.goal import Goal
from pytest_retort.reports.figures import plural
from pytest_retort.scheduling.admission import Admission
from pytest_retort.scheduling.budget import Budget
from pytest_retort.scheduling.dispatcher import Dispatcher
from pytest_retort.scheduling.network_lines import network_lines
from pytest_retort.scheduling.preflight import Preflight
from pytest_retort.scheduling.providers import Providers
from pytest_retort.scheduling.queue import FullGrid
from pytest_retort.scheduling.race import Race
from pytest_retort.scheduling.recorder import Recorder
from pytest_retort.scheduling.resume import Resumption
from pytest_retort.scheduling.state import CellState
from pytest_retort.scheduling.suite_race import SuiteRace
from pytest_retort.scoring.protocol import VERSION_PART
from pytest_retort.store.database import Store
from pytest_retort.values.cell import Cell
from pytest_retort.values.names import cell_name


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """What the command line adds to the matrix."""

    resume: str | None = None  # "missing" or "changed"
    budget_usd: float | None = None
    race: Goal | None = None
    backoff_seconds: float = 5
    workers: int = 1
    remote: bool = False  # some workers are on other machines


class SessionPlan:
    """Starts nothing and writes nothing, so the plan and the run cannot disagree."""

    def __init__(
        self,
        matrix: Matrix,
        cells: Sequence[Cell],
        context: RunContext,
        store: Store,
        options: RunOptions,
    ) -> None:
        self._matrix, self._context, self._store, self._options = matrix, context, store, options
        history = store.runs()
        own = [run for run in history if run.experiment == matrix.name and not run.imported_from]
        limit = matrix.total_cost_usd if options.budget_usd is None else options.budget_usd
        self.states = [CellState(name=cell_name(cell), cell=cell) for cell in cells]
        self.forecast = Forecast(history, scripted=SCRIPTED_MODEL in os.environ)
        self.budget = Budget(limit, own if options.resume else ())
        self.preflight = Preflight(cells, context.registry)
        self._network_lines = network_lines(
            cells, context.registry, matrix.path, remote=options.remote
        )
        self.preflight.refuse_blind_budget(matrix, has_budget=self.budget.stops_runs)
        if options.race:
            self.preflight.refuse_unraceable(matrix, options.race)
        self._earlier = EarlierResults(own, matrix.cells)
        if options.resume:
            Resumption(
                earlier=self._earlier,
                launch_fingerprint=self._launch_fingerprint,
                scoring_fingerprint=context.fingerprints.scoring,
                attempts=matrix.attempts,
                rerun_changed=options.resume == "changed",
            ).apply(self.states)
        self.race: Race | SuiteRace | None = None
        if options.race and options.race.over_suite:
            self.race = SuiteRace(self.states, options.race, workers=options.workers)
        elif options.race:
            self.race = Race(self.states, options.race, self.forecast)

    def header(self) -> list[str]:
        matrix = self._matrix
        to_launch = [state.cell for state in self.states if state.step == "launch"]
        lines = [
            f"experiment {matrix.name}: {len(self.states)} of "
            f"{plural(len(matrix.cells), 'cell')}, results in {self._context.results_dir}",
            *matrix.notes,
            *self.preflight.lines(matrix.suites),
            *self._network_lines,
            *self._resume_lines(),
        ]
        if self.race:
            lines.append(self.race.announcement())
        if self.preflight.calls_model:
            lines.append(self.budget.describe())
            lines += self.forecast.describe(to_launch, self._options.workers)
        return lines

    def dispatcher(self) -> Dispatcher:
        matrix, options, budget = self._matrix, self._options, self.budget
        queue = self.race or FullGrid(
            self.states, self.forecast, workers=options.workers, left_usd=budget.left_usd
        )
        providers = Providers(
            retries=matrix.retries,
            wait_hours=matrix.wait_hours,
            backoff_seconds=options.backoff_seconds,
        )
        admission = Admission(budget, providers, matrix.attempts)
        admission.checked_tasks = () if options.remote else self.preflight.sound_tasks
        recorder = Recorder(self._store, self._context.session, budget, self.forecast)
        return Dispatcher(self.states, self._context, queue, admission, recorder)

    def _launch_fingerprint(self, cell: Cell) -> Mapping[str, str]:
        """Where this machine cannot tell which sandbox `auto` will be, that part is left out."""
        name = cell.sandbox.name
        if name == "auto" and not self._options.remote:
            name = self._context.registry.sandbox_for(cell).name
        parts = self._context.fingerprints.launch(cell, name)
        return {part: parts[part] for part in parts if part != "sandbox" or name != "auto"}

    def _resume_lines(self) -> Iterator[str]:
        if not self._options.resume:
            if done := sum(self._earlier.has_verdict(state.cell) for state in self.states):
                yield (
                    f"{plural(done, 'cell already has', 'cells already have')} a verdict, "
                    "and will be run again; --retort-resume would keep them"
                )
            return
        steps = Counter(state.step for state in self.states)
        yield (
            f"resume: {plural(steps['report'], 'verdict')} kept, {steps['score']} to score from "
            f"the archive, {steps['launch']} to run"
        )
        if steps["score"] and self._matrix.attempts > 1:
            yield "resume: a cell that fails its new score gets its second try, which is paid for"
        kept = [state for state in self.states if state.step != "launch"]
        yield from dict.fromkeys(self._version_lines(kept))
        if older := sum(map(self._has_older_score, kept)):
            yield (
                f"resume: {plural(older, 'verdict')} came from another version of our scoring; "
                "`retort rescore` applies today's"
            )

    def _has_older_score(self, state: CellState) -> bool:
        now = self._context.fingerprints.scoring(state.cell).get(VERSION_PART)
        return state.step == "report" and state.runs[-1].scoring_bench.get(VERSION_PART, now) != now

    def _version_lines(self, kept: Sequence[CellState]) -> Iterator[str]:
        toolchains = {}
        for language, cell in {state.cell.language: state.cell for state in kept}.items():
            with suppress(BenchError):  # replaying a verdict needs no toolchain
                toolchains[language] = toolchain_version(cell, self._context)
        for state in kept:
            cell, versions = state.cell, state.runs[-1].versions
            for owner, before, now in (
                (cell.agent, versions.get("agent"), self.preflight.readiness(cell).version),
                (cell.language, versions.get("toolchain"), toolchains.get(cell.language)),
            ):
                if before and now and before != now:
                    yield (
                        f"resume: the version of {owner} changed from {before} to {now}; "
                        "its verdicts are kept"
                    )
