"""Crosses tasks, stacks and replicates into cells, and lets none be bought twice."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from pytest_retort.errors import BadInput, Place, SettingRefused
from pytest_retort.matrix.entries import TaskEntry
from pytest_retort.matrix.known import AgentKind
from pytest_retort.matrix.levels import KnownLevels
from pytest_retort.matrix.stacks import Grid, Stack
from pytest_retort.userfiles.names import quote, unknown
from pytest_retort.values.cell import Cell, sandbox_of

TASKS_NAMED = 3
_RESOLVED = ("language", "agent", "model", "effort", "prompt", "tooling")
_OF_LANGUAGE = ("language", "framework")
_SHOWN_TO_AGENT = ("model", "effort", "tooling", "stack")


class CellMaker:
    def __init__(
        self, stacks: Sequence[Stack], grid: Grid, known: KnownLevels, new_cell: Callable[..., Cell]
    ) -> None:
        """`new_cell` is `Cell` with the fields that all of the matrix's cells have in common."""
        self.refusal: BadInput | None = None  # why some task of a suite has no stack
        self._notes: dict[str, None] = {}
        self._task_notes: dict[str, list[str]] = defaultdict(list)  # by wording, the tasks
        self._stacks, self._grid, self._known, self._new_cell = stacks, grid, known, new_cell
        self._agents, self._common_factors = known.agents, frozenset(known.factors)
        self._for_model = cache(known.agents.for_model)
        self._resolved: dict[tuple[str | None, ...], Cell] = {}
        self._refuse_unread_factors()
        used = {self._agent(stack) for stack in stacks}
        self._any_model = any(self._agents.kind_of(name).takes_model for name in used)

    def notes(self) -> Iterator[str]:
        """For the header. What holds for many tasks is said once."""
        yield from self._notes
        for wording, tasks in self._task_notes.items():
            if len(tasks) > TASKS_NAMED:
                tasks = [f"{tasks[0]} and {len(tasks) - 1:,} other tasks"]
                wording = wording.replace("{} runs ", "{} run ")
            yield from (wording.replace("{}", task, 1) for task in tasks)

    def cells(self, entry: TaskEntry) -> Iterator[Cell]:
        """By stack, then replicate."""
        seen: dict[tuple[object, ...], Cell] = {}
        for typed in self._stacks_for(entry):
            agent, language = self._agent(typed), _language(typed, entry)
            if language and language not in self._known.languages:
                what = f"language of {entry.task.name}:"
                raise unknown(what, language, self._known.languages, place=entry.place)
            stack = self._without_unread_factors(typed, agent)
            if entry.task.container:
                stack = self._without_language(stack, entry)
            cell = self._cell(entry, stack, agent, language)
            first = seen.setdefault(_identity(cell), cell)
            if first is cell:
                yield cell
                yield from (replace(cell, replicate=n) for n in range(2, entry.replicates + 1))
            elif first.factors != cell.factors:
                raise _same_stack(first, cell, stack)

    def _stacks_for(self, entry: TaskEntry) -> list[Stack]:
        name, languages = entry.task.name, entry.task.languages
        stacks = [stack for stack in self._stacks if self._grid.runs(stack, name)]
        kept = [stack for stack in stacks if not languages or _language(stack, entry) in languages]
        allowed = ", ".join(languages)
        if not stacks:
            self._task_notes["No stack runs on {}."].append(name)
        elif not kept:
            self.refusal = BadInput(
                f"The task {name} can only be done in {allowed}, and no stack has that.",
                cure="Add it to the factor `language`, or remove the task.",
                place=entry.place,
            )
            if not entry.suite:
                raise self.refusal
            self._task_notes[f"Left out, as no stack is in {allowed}: {{}}."].append(name)
        elif len(kept) < len(stacks):
            self._task_notes[f"{{}} runs only in {allowed}."].append(name)
        return kept

    def _agent(self, stack: Stack) -> str:
        if "agent" in stack.levels:
            return stack.levels["agent"].text
        own = ", ".join(self._agents.places)
        cure = "Name one with the factor `agent`" + (f", such as your {own}." if own else ".")
        if "model" not in stack.levels:
            places = [*(level.place for level in stack.levels.values()), self._grid.blocks[0].place]
            raise BadInput("This stack has no agent and no model.", cure=cure, place=places[0])
        model, place = stack.levels["model"]
        if agent := self._for_model(model):
            return agent
        raise BadInput(
            f"No agent is known for the model {quote(model)}.",
            cure=f"Check its spelling. Or: {cure}",
            place=place,
        )

    def _reads(self, kind: AgentKind, factor: str) -> bool:
        return factor in self._common_factors or factor in kind.factors or "*" in kind.factors

    def _refuse_unread_factors(self) -> None:
        """Before agents are picked, so that `modle` is called a typo and not a missing model."""
        stacks = [stack.levels for stack in self._stacks]
        agents = {levels["agent"].text for levels in stacks if "agent" in levels}
        models = {levels["model"].text for levels in stacks if "model" in levels}
        agents.update(filter(None, map(self._for_model, models)))
        kinds = [self._agents.kind_of(name) for name in agents]
        readable = self._common_factors.union(*(kind.factors for kind in kinds))
        firsts = {factor: level for levels in stacks[::-1] for factor, level in levels.items()}
        for factor, level in firsts.items():
            if factor not in readable and "*" not in readable:
                cure = "Any other factor needs a `command` agent or a plugin that reads it."
                raise unknown("factor", factor, readable, place=level.place, cure=cure)

    def _without_unread_factors(self, stack: Stack, agent: str) -> Stack:
        """Beside agents that call a model, one that calls none runs without their factors."""
        kind = self._agents.kind_of(agent)
        unread = [factor for factor in stack.levels if not self._reads(kind, factor)]
        if not kind.takes_model and self._any_model:
            unread += [factor for factor in ("model", "effort") if factor in stack.levels]
            if unread:
                note = f"{agent} calls no model, so it runs without {', '.join(unread)}."
                self._notes[note] = None
            return replace(stack, levels={f: v for f, v in stack.levels.items() if f not in unread})
        if unread:
            raise BadInput(
                f"The agent {agent} would ignore the factor {unread[0]}, and run the same cell "
                "once for each level.",
                cure="Give this agent stacks of its own under `include`, or a matrix of its own.",
                place=stack.levels[unread[0]].place,
            )
        return stack

    def _without_language(self, stack: Stack, entry: TaskEntry) -> Stack:
        """A task that brings its own image and verifier is the same in any."""
        levels = {f: level for f, level in stack.levels.items() if f not in _OF_LANGUAGE}
        tasks = self._task_notes["{} runs in a container, and so without `language`."]
        if len(levels) < len(stack.levels) and entry.task.name not in tasks[-1:]:
            tasks.append(entry.task.name)
        return replace(stack, levels=levels)

    def _cell(self, entry: TaskEntry, stack: Stack, agent: str, language: str | None) -> Cell:
        """The first replicate. An agent is asked once for each distinct set of settings."""
        factors = {factor: level.text for factor, level in stack.levels.items()}
        profile, kind = self._agents.profiles[agent], self._agents.kind_of(agent)
        key = (
            entry.task.name,
            agent,
            language,
            *map(factors.get, (*_SHOWN_TO_AGENT, *kind.factors)),
        )
        if key not in self._resolved:
            tooling = factors.get("tooling", "none")
            cell = self._new_cell(
                task=entry.task,
                profile=profile,
                factors=factors,
                language=language,
                model=factors.get("model", profile.model),
                effort=factors.get("effort"),
                tooling=tooling,
                own_tooling=self._known.tooling.get(tooling),
                limits=entry.limits,
            )
            if entry.task.container:
                cell = _in_container(cell, entry)
            if preset := self._known.presets.get(factors.get("stack", "")):
                cell = preset.apply(cell, kind)
            try:
                self._resolved[key] = kind.resolve(cell)
            except SettingRefused as refusal:
                place = self._place(refusal.key.partition(".")[0], entry, stack, agent)
                raise BadInput(refusal.problem, cure=refusal.cure, place=place) from None
        prompt = factors.get("prompt", "none")
        return replace(
            self._resolved[key],
            factors=factors,
            framework=factors.get("framework"),
            prompt=prompt,
            prompt_text=self._known.prompts.text(prompt),
        )

    def _place(self, key: str, entry: TaskEntry, stack: Stack, agent: str) -> Place:
        """Where the user typed that setting, or else the nearest thing that brought it in."""
        places = {**entry.limit_places, **self._agents.places.get(agent, {})}
        if preset := "stack" in stack.levels and self._known.presets.get(
            stack.levels["stack"].text
        ):
            places |= {name: node.place for name, node in preset.settings.items()}
        places |= {factor: level.place for factor, level in stack.levels.items()}
        nearest = (places[name] for name in (key, "", "agent", "model") if name in places)
        return next(nearest, entry.place)


def _in_container(cell: Cell, entry: TaskEntry) -> Cell:
    if cell.sandbox.name in ("local", "bubblewrap"):
        raise BadInput(
            f"The task {entry.task.name} runs in a container, which {cell.sandbox.name} is not.",
            cure="Use the sandbox docker, or auto: that takes docker for such tasks alone.",
            place=entry.place,
        )
    return replace(cell, sandbox=sandbox_of(entry.task, cell.sandbox))


def _language(stack: Stack, entry: TaskEntry) -> str | None:
    if entry.task.container:
        return None
    if "language" in stack.levels:
        return stack.levels["language"].text
    return entry.task.languages[0] if len(entry.task.languages) == 1 else "python"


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
