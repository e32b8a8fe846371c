"""The one writer of the store: run folders become rows, spend and history."""

from __future__ import annotations

from dataclasses import replace

from pytest_retort.errors import RetortError
from pytest_retort.planning.forecast.cells import Forecast
from pytest_retort.scheduling.budget import Budget
from pytest_retort.scheduling.state import ActiveRun, CellState
from pytest_retort.store.database import Store
from pytest_retort.store.folder import RunFolder
from pytest_retort.values.run import Run


class Recorder:
    def __init__(self, store: Store, session: str, budget: Budget, forecast: Forecast) -> None:
        self.runs: dict[str, Run] = {}  # launched by this session
        self.problem: str | None = None  # why a run could not be stored
        self._store, self._session = store, session
        self._budget, self._forecast = budget, forecast

    def update(self, folder: RunFolder, concurrency: int | None = None) -> Run | None:
        try:
            if concurrency:
                folder.write_launch(replace(folder.launch(), concurrency=concurrency))
            return self._store.ingest(folder)
        except RetortError as error:
            self.problem = f"results cannot be stored: {error}"
            return None

    def record(self, state: CellState, folder: RunFolder, ended: ActiveRun) -> Run | None:
        run = self.update(folder, ended.concurrency if ended.order.action == "launch" else None)
        if run:
            state.runs = [*(each for each in state.runs if each.id != run.id), run]
            state.launches, state.is_fresh = max(state.launches, run.launch), True
            if run.session == self._session:
                self.runs[run.id] = run
            self._budget.settle(run)
            self._forecast.observe(run)
        return run


def judge_refusal(folder: RunFolder) -> str | None:
    """Why this run's judge could not run, if the next run's could not either."""
    scores = folder.scores()
    return scores[-1].judgement.refusal if scores and scores[-1].judgement else None
