"""Crosses tasks, stacks and replicates into cells, and lets none be bought twice."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pytest_retort.errors import BadInput
from pytest_retort.matrix.entries import Entry
from pytest_retort.matrix.fitting import Fitting
from pytest_retort.matrix.levels import Vocabulary
from pytest_retort.matrix.resolving import Resolver
from pytest_retort.matrix.stacks import Grid, Stack
from pytest_retort.userfiles.names import unknown
from pytest_retort.values.cell import Cell

_RESOLVED = ("language", "agent", "model", "effort", "prompt", "tooling")


def make_cells(
    entries: Sequence[Entry],
    stacks: Sequence[Stack],
    grid: Grid,
    vocabulary: Vocabulary,
    shared: Mapping[str, Any],
) -> tuple[list[Cell], list[str]]:
    """The cells, and notes for the header. `shared` holds the fields that all cells have."""
    fitting = Fitting(vocabulary, stacks, grid.blocks[0].place)
    cells: list[Cell] = []
    notes: list[str] = []
    for entry in entries:
        name = entry.task.name
        kept = [
            stack
            for stack in stacks
            if stack.is_for(name) and not any(rule.matches(stack, name) for rule in grid.exclusions)
        ]
        if not kept:
            notes.append(f"No stack runs on {name}.")
            continue
        kept = _in_its_languages(entry, kept, notes)
        for cell in _distinct(entry, kept, fitting, vocabulary, shared):
            cells.append(cell)
            cells += (replace(cell, replicate=number) for number in range(2, entry.replicates + 1))
    return cells, [*notes, *fitting.notes]


def _in_its_languages(entry: Entry, stacks: list[Stack], notes: list[str]) -> list[Stack]:
    task = entry.task
    if not task.languages:
        return stacks
    kept = [stack for stack in stacks if _language(stack, entry) in task.languages]
    allowed = ", ".join(task.languages)
    if not kept:
        raise BadInput(
            f"The task {task.name} can only be done in {allowed}, and no stack has that.",
            cure="Add it to the factor `language`, or remove the task.",
            place=entry.place,
        )
    if len(kept) < len(stacks):
        notes.append(f"{task.name} runs only in {allowed}.")
    return kept


def _language(stack: Stack, entry: Entry) -> str:
    if "language" in stack.levels:
        return stack.levels["language"].text
    return entry.task.languages[0] if len(entry.task.languages) == 1 else "python"


def _distinct(
    entry: Entry,
    stacks: Sequence[Stack],
    fitting: Fitting,
    vocabulary: Vocabulary,
    shared: Mapping[str, Any],
) -> Iterator[Cell]:
    resolver = Resolver(entry, vocabulary, shared)
    seen: dict[tuple[object, ...], Cell] = {}
    for typed in stacks:
        agent, language = fitting.agent(typed), _language(typed, entry)
        if language not in vocabulary.known.languages:
            languages = vocabulary.known.languages
            raise unknown(f"language of {entry.task.name}:", language, languages, place=entry.place)
        stack = fitting.fitted(typed, agent)
        cell = resolver.cell(stack, agent, language)
        first = seen.setdefault(_identity(cell), cell)
        if first is cell:
            yield cell
        elif first.factors != cell.factors:
            raise _same_stack(first, cell, stack)


def _identity(cell: Cell) -> tuple[object, ...]:
    others = frozenset(item for item in cell.factors.items() if item[0] not in _RESOLVED)
    return (cell.language, cell.agent, cell.model, cell.effort, cell.prompt, cell.tooling, others)


def _same_stack(first: Cell, second: Cell, stack: Stack) -> BadInput:
    differing = sorted({key for key, _ in first.factors.items() ^ second.factors.items()})
    one, two = (
        ", ".join(f"{key}={cell.factors.get(key, '(default)')}" for key in differing)
        for cell in (first, second)
    )
    levels = [stack.levels[key] for key in (*differing, *stack.levels) if key in stack.levels]
    return BadInput(
        f"Duplicate stack: {one} and {two} come to the same thing, which would be paid for twice.",
        cure="Keep one of them. For more runs, raise `replicates`.",
        place=levels[0].place,
    )
