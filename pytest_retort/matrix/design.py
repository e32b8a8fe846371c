"""A design CSV: each row picks one stack."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pytest_retort.errors import BadInput, Place
from pytest_retort.matrix.entries import TaskEntry
from pytest_retort.matrix.levels import Level
from pytest_retort.matrix.schema import FACTORS
from pytest_retort.matrix.stacks import MAX_CELLS, Grid, Stack, refuse_too_many, runs_of_a_stack
from pytest_retort.userfiles.names import find, nearest, quote, unknown
from pytest_retort.userfiles.node import Node
from pytest_retort.userfiles.table import Row, Table, read_table
from pytest_retort.userfiles.text import MEGABYTE

MAX_BYTES = 16 * MEGABYTE
INDEX = "run"
WHOLE_GRID = "all"


def read_design(path: Path, factors: Collection[str]) -> Table:
    expected = {*FACTORS, *factors, "task"}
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
    table: Table, grid: Grid, entries: Sequence[TaskEntry]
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
        if nearest(name, [*declared, *FACTORS], likeness=0.8):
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


def choose_design(path: Path, design: Path | None, declared: Mapping[str, Node]) -> Table | None:
    """For a workspace.yaml. None is the whole grid, which the user must ask for."""
    if design is not None:
        is_all = design.name == WHOLE_GRID and not design.is_file()
        return None if is_all else read_design(design.absolute(), declared)
    files = sorted(file for file in path.parent.glob("*.[cCtT][sS][vV]") if file.is_file())
    designs = [file for file in files if _is_design(file, declared)]
    if len(designs) == 1:
        return read_design(designs[0], declared)
    found = ", ".join(file.name for file in designs)
    raise BadInput(
        "This file may declare levels that were never meant to run, and "
        + (
            f"several design CSVs lie beside it: {found}."
            if found
            else "no design CSV is beside it."
        ),
        cure="Choose the cells with --retort-design=FILE.csv, "
        f"or run every combination with --retort-design={WHOLE_GRID}.",
        place=Place(path, next(iter(declared.values())).place.line),
    )


def chosen_factors(
    declared: Mapping[str, Node], table: Table | None
) -> tuple[dict[str, Node], list[str]]:
    """The factors with only the levels that the design uses, and notes for the header."""
    if table is None:
        return dict(declared), []
    factors = {name: levels for name, levels in declared.items() if len(levels.items()) == 1}
    notes = []
    for column in table.columns:
        if column in declared or column in FACTORS:
            listed = (
                [item.label() for item in declared[column].items()] if column in declared else []
            )
            used = _used_levels(table, column, listed)
            if extra := [level for level in used if level not in listed]:
                notes.append(f"The design adds levels to {column}: {', '.join(extra)}.")
            if used:
                factors[column] = Node(tuple(used.values()), table.header, column)
    if unset := [name for name in declared if name not in factors]:
        notes.append(f"The design names no {', '.join(unset)}: the default is used.")
    ordered = {name: factors[name] for name in (*declared, *factors) if name in factors}
    return {name: replace(levels, name=name) for name, levels in ordered.items()}, notes


def _used_levels(table: Table, column: str, listed: list[str]) -> dict[str, Node]:
    first_rows = {row.cells[column]: row for row in reversed(table.rows)}
    used: dict[str, Node] = {}
    for text, row in sorted(first_rows.items(), key=lambda item: item[1].line):
        level = find(text, listed) or text
        if level:
            used.setdefault(level, Node(level, table.place(row)))
    return used


def _is_design(file: Path, declared: Mapping[str, Node]) -> bool:
    """By its name, or by a header of factors alone. A table of results is none."""
    if file.name.startswith((".", "~$")):
        return False
    if "design" in file.stem.lower():
        return True
    try:
        return set(read_design(file, declared).columns) <= {*declared, INDEX}
    except BadInput:
        return False
