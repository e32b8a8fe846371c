"""A design CSV: each row picks one stack."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pytest_retort.errors import BadInput
from pytest_retort.matrix import keys
from pytest_retort.matrix.entries import Entry
from pytest_retort.matrix.levels import Level
from pytest_retort.matrix.stacks import MAX_CELLS, Grid, Stack, refuse_too_many, runs_of_a_stack
from pytest_retort.userfiles.names import nearest, quote, unknown
from pytest_retort.userfiles.node import Node
from pytest_retort.userfiles.table import Row, Table, read_table
from pytest_retort.userfiles.text import MEGABYTE

MAX_BYTES = 16 * MEGABYTE
INDEX = "run"


def read_design(path: Path, factors: Collection[str]) -> Table:
    expected = {*keys.FACTORS, *factors, "task"}
    table = read_table(path, expected, max_bytes=MAX_BYTES, max_rows=MAX_CELLS)
    picking = expected.intersection(table.columns)
    rows = (row for row in table.rows if any(map(row.cells.get, picking)))  # not a bare index
    table = replace(table, rows=tuple(rows))
    if not table.rows:
        raise BadInput(
            "This design has no rows.", cure="Add one for each stack.", place=table.header
        )
    return table


def design_stacks(
    table: Table, grid: Grid, entries: Sequence[Entry]
) -> tuple[list[Stack], list[str]]:
    """The stacks, and notes for the header."""
    declared = grid.declared()
    notes = _check_columns(table, declared, grid)
    tasks = [entry.task.name for entry in entries]
    if "task" not in table.columns:
        refuse_too_many(len(table.rows) * runs_of_a_stack(None, entries), table.header)
    stacks = []
    for row in table.rows:
        levels = _levels(table, row, declared, grid)
        task = row.cells.get("task")
        only = [Node(task, table.place(row)).choice(tasks, "task")] if task else None
        stacks.append(Stack(levels, only))
    refuse_too_many(sum(runs_of_a_stack(stack.tasks, entries) for stack in stacks), table.header)
    picked = [column for column in table.columns if column in declared or column == "task"]
    if repeats := len(stacks) - len({tuple(map(row.cells.get, picked)) for row in table.rows}):
        notes.append(f"Rows that repeat another run once: {repeats}. Raise `replicates` instead.")
    return stacks, [f"The stacks come from {table.header.file.name}.", *notes]


def _check_columns(table: Table, declared: Collection[str], grid: Grid) -> list[str]:
    others = [name for name in table.columns if name not in (*declared, "task", INDEX)]
    for name in others:
        if nearest(name, [*declared, *keys.FACTORS], likeness=0.8):
            cure = "A design picks from the matrix's `factors`."
            raise unknown("factor", name, declared, place=table.header, cure=cure)
    for factor, levels in grid.factors.items():
        if len(levels) > 1 and factor not in table.columns:
            raise BadInput(
                f"This design has no column {quote(factor)}, which has {len(levels)} levels.",
                cure="Add the column, or leave the factor one level.",
                place=table.header,
            )
    if not others:
        return []
    return [f"These columns of {table.header.file.name} have no effect: {', '.join(others)}."]


def _levels(
    table: Table, row: Row, declared: Mapping[str, Mapping[str, Level]], grid: Grid
) -> dict[str, Level]:
    # A named agent may have its own model, or none. Any other gap would buy a default unasked.
    optional = ("stack", "model", "effort") if row.cells.get("agent") else ("stack",)
    levels = {}
    for factor in declared:
        if row.cells.get(factor):
            levels[factor] = _level(table, row, factor, declared[factor])
        elif factor not in grid.factors or (factor in table.columns and factor in optional):
            continue
        elif factor not in table.columns:
            levels[factor] = grid.factors[factor][0]
        else:
            raise BadInput(
                f"This row's {factor} is empty.",
                cure="Give it a level, or remove the row.",
                place=table.place(row),
            )
    return levels


def _level(table: Table, row: Row, factor: str, declared: Mapping[str, Level]) -> Level:
    text, place = row.cells[factor], table.place(row)
    if text not in declared:
        # A spreadsheet may save 0.5 as 0,5.
        node = Node(text.replace(",", ".") if text.replace(",", ".") in declared else text, place)
        text = node.choice(declared, f"{factor} in the design:", "Or add it to the matrix.")
    return Level(text, place)
