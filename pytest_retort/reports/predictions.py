"""What the main effects predict for the stacks that were not run."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

from pytest_retort.reports.document import Column, Document, Heading, Sentence, Table
from pytest_retort.reports.figures import plural
from pytest_retort.reports.responses import RESPONSES, Response
from pytest_retort.reports.summary import estimate_cells, estimate_columns
from pytest_retort.stats.intervals import t_quantile

if TYPE_CHECKING:
    from pytest_retort.stats.analysis import Analysis

LARGEST_GRID = 5000
COLUMNS = [
    Column("stack", "stack"),
    Column("levels"),
    Column("predicted"),
    *(c for r in RESPONSES for c in estimate_columns(r.key, f"predicted {r.name}", r.show)),
]


def predictions(
    analyses: Mapping[Response, Analysis], run: Sequence[Mapping[str, str]], most: int | None
) -> Document:
    """`run` holds the levels of every stack with a verdict."""
    factors = list(dict.fromkeys(f for analysis in analyses.values() for f in analysis.factors))
    levels = [sorted({cell[factor] for cell in run}) for factor in factors]
    if math.prod(map(len, levels)) > LARGEST_GRID:
        return [Sentence(f"Over {LARGEST_GRID:,} stacks were not run: filter to predict some.")]
    seen = {tuple(cell[factor] for factor in factors) for cell in run}
    rows = []
    for combination in (stack for stack in product(*levels) if stack not in seen):
        cell = dict(zip(factors, combination, strict=True))
        figures: dict[str, Any] = {}
        for response, analysis in analyses.items():
            figures |= _predicted(response, analysis, cell)
        if figures:
            label = ", ".join(f"{factor}={level}" for factor, level in cell.items())
            rows.append({"stack": label, "levels": cell, "predicted": True, **figures})
    if not rows:
        return []
    shown = rows[:most]
    rest = f" The first {len(shown)} are shown; JSON has all." if shown != rows else ""
    return [
        Heading("Predictions", 2),
        Sentence(
            f"Not run, and only predicted: {plural(len(rows), 'stack')}. This assumes that the "
            f"factors do not interact. The intervals of time and cost are those of one run.{rest}"
        ),
        Table("predictions", COLUMNS, shown),
    ]


def _predicted(response: Response, analysis: Analysis, cell: Mapping[str, str]) -> dict[str, Any]:
    fit = analysis.fit
    try:
        found = fit.estimate(fit.row(cell))
    except KeyError:
        return {}
    if not found:
        return {}
    reach = None
    if found.error and fit.variance:
        error = math.sqrt(found.error**2 + fit.variance) if response.is_log else found.error
        reach = error * t_quantile(fit.freedom)
    estimate = response.estimate(found.value, reach, analysis.data.n, floor=0)
    return estimate_cells(response.key, estimate, response.show)
