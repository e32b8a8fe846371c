"""Where a session stands at this moment, and how long the rest will take."""

from __future__ import annotations

import time
from statistics import fmean

from pytest_retort.planning.forecast.cells import Forecast
from pytest_retort.scheduling.budget import has_unknown_cost
from pytest_retort.scheduling.dispatcher import Dispatcher
from pytest_retort.scheduling.progress import Progress, RunningCell


def snapshot(dispatcher: Dispatcher, session: str, forecast: Forecast, workers: int) -> Progress:
    with dispatcher.lock:
        running = [
            RunningCell(
                name=name,
                run_id=active.order.run_id,
                phase=active.phase,
                seconds=time.monotonic() - active.since,
                cost_usd=active.usage.cost_usd,
                turns=active.usage.turns,
            )
            for name, active in dispatcher.active.items()
        ]
        return Progress(
            session=session,
            experiment=next(iter(dispatcher.states.values())).cell.experiment,
            total=len(dispatcher.states),
            done=dict(dispatcher.done),
            running=tuple(running),
            spent_usd=dispatcher.admission.budget.spent_usd,
            budget_usd=dispatcher.admission.budget.limit_usd,
            unknown_costs=sum(map(has_unknown_cost, dispatcher.recorder.runs.values())),
            seconds_left=_seconds_left(dispatcher, forecast, workers),
        )


def _seconds_left(dispatcher: Dispatcher, forecast: Forecast, workers: int) -> float | None:
    """Cells with no history are taken to be like this session's finished ones."""
    runs = dispatcher.recorder.runs.values()
    finished = [run.duration_seconds for run in runs if run.duration_seconds]
    usual = fmean(finished) if finished else None
    left = []
    for state in dispatcher.states.values():
        if state.outcome is None and state.step == "launch":
            if (seconds := forecast.seconds(state.cell) or usual) is None:
                return None
            active = dispatcher.active.get(state.name)
            left.append(max(seconds - (time.monotonic() - active.since if active else 0), 0))
    return max([sum(left) / workers, *left])
