"""The marker `retort(...)` of a cell, and the levels that a -m expression names."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from pytest_retort.userfiles.names import find
from pytest_retort.values.cell import Cell
from pytest_retort.values.names import resolved_levels

ARGUMENT = re.compile(r"""(\w+)\s*=\s*(['"])(.*?)\2""")


def marker_arguments(cell: Cell) -> dict[str, str | int]:
    return {**resolved_levels(cell), **cell.factors, "task": cell.task.name, "rep": cell.replicate}


def respelt(expression: str, cells: Iterable[Cell]) -> tuple[str, list[str]]:
    """With each level as the cells have it, since `not` a misspelt one is all; and notes."""
    if not ARGUMENT.search(expression):
        return expression, []
    levels: dict[str, set[str]] = defaultdict(set)
    for cell in cells:
        for factor, level in marker_arguments(cell).items():
            levels[factor].add(str(level))
    notes = []

    def respell(argument: re.Match[str]) -> str:
        factor, quote, typed = argument.groups()
        level = find(typed, levels[factor])
        if level is None:
            notes.append(f"-m: no cell has {argument[0]}")
        return f"{factor}={quote}{level or typed}{quote}"

    return ARGUMENT.sub(respell, expression), notes
