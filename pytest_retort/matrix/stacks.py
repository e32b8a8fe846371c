"""From `factors`, `include` and `exclude` to the list of stacks."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pytest_retort.errors import BadInput, Place
from pytest_retort.matrix.entries import TaskEntry
from pytest_retort.matrix.levels import KnownLevels, Level
from pytest_retort.matrix.schema import MatrixFile, RuleKeys
from pytest_retort.userfiles.names import unknown
from pytest_retort.userfiles.node import Node

MAX_CELLS = 100_000

Factors = Mapping[str, Sequence[Level]]


@dataclass(frozen=True, slots=True)
class Stack:
    levels: Mapping[str, Level]
    tasks: Collection[str] | None = None  # None: all
    included: bool = False


@dataclass(frozen=True, kw_only=True)
class Block:
    """Levels to cross: the `factors`, or one entry of `include`."""

    factors: Factors
    place: Place
    tasks: Collection[str] | None = None
    included: bool = False

    def cells(self, entries: Sequence[TaskEntry]) -> int:
        stacks = math.prod(len(levels) for levels in self.factors.values())
        return stacks * runs_of_a_stack(self.tasks, entries)

    def stacks(self) -> Iterator[Stack]:
        for levels in itertools.product(*self.factors.values()):
            yield Stack(dict(zip(self.factors, levels, strict=True)), self.tasks, self.included)


@dataclass(frozen=True, kw_only=True)
class Exclusion:
    levels: Mapping[str, Collection[str]]
    tasks: Collection[str] | None = None

    def matches(self, stack: Stack, task: str) -> bool:
        if self.tasks is not None and task not in self.tasks:
            return False
        # An included stack was asked for by name. Only a rule for one task is more exact.
        if stack.included and (self.tasks is None or stack.tasks is not None):
            return False
        levels = stack.levels
        return all(key in levels and levels[key].text in self.levels[key] for key in self.levels)


@dataclass(frozen=True, kw_only=True)
class Grid:
    factors: Factors
    blocks: Sequence[Block]
    exclusions: Sequence[Exclusion] = ()
    notes: Sequence[str] = ()

    def declared(self) -> dict[str, dict[str, Level]]:
        """By factor, every level that the file names."""
        declared: dict[str, dict[str, Level]] = {}
        for block in self.blocks:
            for factor, levels in block.factors.items():
                declared.setdefault(factor, {}).update({level.text: level for level in levels})
        return declared

    def runs(self, stack: Stack, task: str) -> bool:
        is_for_it = stack.tasks is None or task in stack.tasks
        return is_for_it and not any(rule.matches(stack, task) for rule in self.exclusions)

    def stacks(self, entries: Sequence[TaskEntry]) -> list[Stack]:
        refuse_too_many(sum(block.cells(entries) for block in self.blocks), self.blocks[0].place)
        return [stack for block in self.blocks for stack in block.stacks()]


def read_grid(file: MatrixFile, known: KnownLevels, tasks: Collection[str]) -> Grid:
    typed = file.factors.node.folded() if file.factors else {}
    factors = {factor: known.levels(factor, node) for factor, node in typed.items()}
    further = [_inclusion(rule, factors, known, tasks) for rule in file.include]
    # Without `factors`, the entries of `include` are the whole matrix.
    place = file.at("factors" if file.factors else "tasks").place
    crossed = [Block(factors=factors, place=place)] if factors or not further else []
    grid = Grid(factors=factors, blocks=[*crossed, *further], notes=_unset(factors, further))
    declared = grid.declared()
    return replace(grid, exclusions=[_exclusion(r, declared, factors, tasks) for r in file.exclude])


def runs_of_a_stack(tasks: Collection[str] | None, entries: Sequence[TaskEntry]) -> int:
    return sum(entry.replicates for entry in entries if tasks is None or entry.task.name in tasks)


def refuse_too_many(cells: int, place: Place) -> None:
    if cells > MAX_CELLS:
        count = f"{cells:,}" if cells < 10**18 else "too many"
        raise BadInput(
            f"This matrix has {count} cells, and the limit is {MAX_CELLS:,}.",
            cure="Use fewer levels or replicates, or pick the cells with --retort-design.",
            place=place,
        )


def _parts(rule: RuleKeys, tasks: Collection[str]) -> tuple[dict[str, Node], frozenset[str] | None]:
    """A rule's levels by factor, and its tasks if it names any."""
    named = rule.node.folded()
    if not named:
        raise rule.node.error("This entry is empty.", "Name a level, as in {language: go}.")
    task = named.pop("task", None)
    return named, _chosen(task, tasks, "task") if task else None


def _chosen(node: Node, known: Collection[str], what: str) -> frozenset[str]:
    if not node.items():
        raise node.error(f"{node.name} is empty.", "Give it a level, or remove it.")
    return frozenset(item.choice(known, what) for item in node.items())


def _inclusion(
    rule: RuleKeys, factors: Factors, known: KnownLevels, tasks: Collection[str]
) -> Block:
    named, only = _parts(rule, tasks)
    lone = {factor: levels for factor, levels in factors.items() if len(levels) == 1}
    own = {factor: known.levels(factor, node) for factor, node in named.items()}
    agents = [known.agents.profiles[level.text] for level in own.get("agent", ())]
    if agents and all(profile.model for profile in agents):
        lone.pop("model", None)  # a profile that is asked for by name keeps its own
    return Block(factors=lone | own, place=rule.node.place, tasks=only, included=True)


def _unset(factors: Factors, further: Sequence[Block]) -> list[str]:
    return [
        f"The `include` on line {block.place.line} names no {', '.join(unset)}: "
        "the default is used."
        for block in further
        if (unset := [factor for factor in factors if factor not in block.factors])
    ]


def _exclusion(
    rule: RuleKeys,
    declared: Mapping[str, Collection[str]],
    factors: Factors,
    tasks: Collection[str],
) -> Exclusion:
    """A rule that names what does not exist would leave in the cells that it was meant for."""
    named, only = _parts(rule, tasks)
    known = declared
    if only is None:
        known = {factor: [level.text for level in factors[factor]] for factor in factors}
    for factor, node in named.items():
        if factor not in known:
            raise unknown("factor in `exclude`", factor, [*known, "task"], place=node.place)
    levels = {key: _chosen(named[key], known[key], f"{key} in `exclude`:") for key in named}
    return Exclusion(levels=levels, tasks=only)
