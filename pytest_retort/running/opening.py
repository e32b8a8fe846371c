"""From the selected cells and the store's history to all that a session starts with."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pytest_retort.agents.driving.environment import SCRIPTED_MODEL
from pytest_retort.errors import BenchError
from pytest_retort.matrix.value import Matrix
from pytest_retort.reports.figures import plural
from pytest_retort.running.agenda import FullGrid
from pytest_retort.running.briefing import Briefing
from pytest_retort.running.budget import Budget
from pytest_retort.running.coordinator import Coordinator
from pytest_retort.running.forecast.cells import Forecast
from pytest_retort.running.names import cell_name
from pytest_retort.running.orders import Entry
from pytest_retort.running.providers import Providers
from pytest_retort.running.race.agenda import Race
from pytest_retort.running.race.goal import Goal
from pytest_retort.running.race.start import announcement, refuse_unraceable
from pytest_retort.running.resume import EarlierResults, Resumption
from pytest_retort.running.venue import Venue
from pytest_retort.store.database import Store
from pytest_retort.values.cell import Cell


@dataclass(frozen=True, kw_only=True)
class Wishes:
    """What the command line adds to the matrix."""

    resume: str | None = None  # "missing" or "changed"
    budget_usd: float | None = None
    race: Goal | None = None
    backoff_seconds: float = 5
    workers: int = 1
    remote: bool = False  # some workers are on other machines


class Opening:
    """Starts nothing and writes nothing, so the plan and the run cannot disagree."""

    def __init__(
        self, matrix: Matrix, cells: Sequence[Cell], venue: Venue, store: Store, wishes: Wishes
    ) -> None:
        self._matrix, self._venue, self._store, self._wishes = matrix, venue, store, wishes
        history = store.runs()
        own = [run for run in history if run.experiment == matrix.name and not run.imported_from]
        limit = matrix.total_cost_usd if wishes.budget_usd is None else wishes.budget_usd
        self.entries = [Entry(name=cell_name(cell), cell=cell) for cell in cells]
        self.forecast = Forecast(history, scripted=SCRIPTED_MODEL in os.environ)
        self.budget = Budget(limit, own if wishes.resume else ())
        self.briefing = Briefing(cells, venue)
        self.briefing.refuse_blind_budget(matrix, has_budget=self.budget.stops_runs)
        if wishes.race:
            refuse_unraceable(wishes.race, matrix, self.briefing)
        self._earlier = EarlierResults(own)
        if wishes.resume:
            Resumption(
                earlier=self._earlier,
                launch_bench=self._launch_bench,
                scoring_bench=venue.benches.scoring,
                attempts=matrix.attempts,
                rerun_changed=wishes.resume == "changed",
            ).apply(self.entries)
        self.race = Race(self.entries, wishes.race, self.forecast) if wishes.race else None

    def header(self) -> list[str]:
        matrix = self._matrix
        to_launch = [entry.cell for entry in self.entries if entry.step == "launch"]
        lines = [
            f"experiment {matrix.name}: {len(self.entries)} of "
            f"{plural(len(matrix.cells), 'cell')}, results in {self._venue.results_dir}",
            *matrix.notes,
            *self.briefing.lines(),
            *self._resume_lines(),
        ]
        if self.race:
            lines.append(announcement(self.race.goal))
        if self.briefing.calls_model:
            lines.append(self.budget.describe())
            lines += self.forecast.describe(to_launch, self._wishes.workers)
        return lines

    def coordinator(self) -> Coordinator:
        matrix, wishes = self._matrix, self._wishes
        agenda = self.race or FullGrid(
            self.entries, self.forecast, workers=wishes.workers, left_usd=self.budget.left_usd
        )
        return Coordinator(
            self.entries,
            venue=self._venue,
            store=self._store,
            budget=self.budget,
            providers=Providers(
                retries=matrix.retries,
                wait_hours=matrix.wait_hours,
                backoff_seconds=wishes.backoff_seconds,
            ),
            forecast=self.forecast,
            agenda=agenda,
            attempts=matrix.attempts,
            workers=wishes.workers,
        )

    def _launch_bench(self, cell: Cell) -> Mapping[str, str]:
        """Where this machine cannot tell which sandbox `auto` will be, that part is left out."""
        name = cell.sandbox.name
        if name == "auto" and not self._wishes.remote:
            name = self._venue.sandbox(cell).name
        bench = self._venue.benches.launch(cell, name)
        return {part: bench[part] for part in bench if part != "sandbox" or name != "auto"}

    def _resume_lines(self) -> Iterator[str]:
        if not self._wishes.resume:
            if done := sum(self._earlier.has_verdict(entry.cell) for entry in self.entries):
                yield (
                    f"{plural(done, 'cell already has', 'cells already have')} a verdict, "
                    "and will be run again; --retort-resume would keep them"
                )
            return
        steps = Counter(entry.step for entry in self.entries)
        yield (
            f"resume: {plural(steps['report'], 'verdict')} kept, {steps['score']} to score from "
            f"the archive, {steps['launch']} to run"
        )
        if steps["score"] and self._matrix.attempts > 1:
            yield "resume: a cell that fails its new score gets its second try, which is paid for"
        kept = [entry for entry in self.entries if entry.step != "launch"]
        yield from dict.fromkeys(self._version_lines(kept))

    def _version_lines(self, kept: Sequence[Entry]) -> Iterator[str]:
        toolchains = {}
        for language, cell in {entry.cell.language: entry.cell for entry in kept}.items():
            with suppress(BenchError):  # replaying a verdict needs no toolchain
                toolchains[language] = self._venue.toolchain_version(cell)
        for entry in kept:
            cell, versions = entry.cell, entry.runs[-1].versions
            for owner, before, now in (
                (cell.agent, versions.get("agent"), self.briefing.readiness(cell).version),
                (cell.language, versions.get("toolchain"), toolchains.get(cell.language)),
            ):
                if before and now and before != now:
                    yield (
                        f"resume: the version of {owner} changed from {before} to {now}; "
                        "its verdicts are kept"
                    )
