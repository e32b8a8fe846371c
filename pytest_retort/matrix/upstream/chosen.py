"""Which cells a workspace.yaml means. It declares levels that were never meant to run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pytest_retort.errors import BadInput, Place
from pytest_retort.matrix import keys
from pytest_retort.matrix.design import INDEX, read_design
from pytest_retort.userfiles.names import find
from pytest_retort.userfiles.node import Node
from pytest_retort.userfiles.table import Table

WHOLE_GRID = "all"


def choose_design(path: Path, design: Path | None, declared: Mapping[str, Node]) -> Table | None:
    """None is the whole grid, which the user must ask for."""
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
        if column in declared or column in keys.FACTORS:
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
