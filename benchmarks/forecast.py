"""Forecasts each of adrianco/retort's experiments from those that had ended before it began."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import median, quantiles

from support.published import cell_of, published_runs

from pytest_retort.planning.forecast.cells import Forecast
from pytest_retort.planning.forecast.estimates import Total
from pytest_retort.values.cell import Cell
from pytest_retort.values.run import Run


def backtest(
    name: str,
    runs: Sequence[Run],
    actual: Callable[[Run], float | None],
    predict: Callable[[Forecast, list[Cell]], Total | None],
) -> None:
    """Totals are compared over the cells that have both a forecast and a recorded figure."""
    experiments = defaultdict(list)
    for run in runs:
        experiments[run.experiment].append(run)
    errors, widths, held, measured, covered, cells = [], [], 0, 0, 0, 0
    for own in experiments.values():
        began = own[0].started_at or ""
        ended = {key for key, each in experiments.items() if (each[-1].started_at or "") < began}
        forecast = Forecast(run for run in runs if run.experiment in ended)
        known = [run for run in own if run.model and run.status != "error" and actual(run)]
        foreseen = [run for run in known if predict(forecast, [cell_of(run)])]
        measured += bool(known)
        cells, covered = cells + len(known), covered + len(foreseen)
        total = predict(forecast, [cell_of(run) for run in foreseen])
        if total and total.expected:
            spent = sum(actual(run) or 0 for run in foreseen)
            errors.append(math.exp(abs(math.log(total.expected / spent))))
            widths.append(total.high / total.expected)
            held += total.low <= spent <= total.high
    print(
        f"{name}: a forecast for {len(errors)} of {measured} experiments ({covered} of {cells} "
        f"cells); off by a factor of {median(errors):.2f} at the median, "
        f"{quantiles(errors, n=10)[-1]:.2f} at the 90th centile and {max(errors):.2f} at worst; "
        f"the 90% range (a factor of {median(widths):.2f} each way) held in {held} "
        f"({held / len(errors):.0%})"
    )


if __name__ == "__main__" and (published := published_runs()):
    backtest("cost", published, lambda run: run.cost_usd, Forecast.cost_range)
    backtest(
        "time",
        published,
        lambda run: run.duration_seconds,
        lambda forecast, cells: forecast.wall_time_range(cells, workers=1),
    )
