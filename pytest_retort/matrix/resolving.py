"""From a stack on a task to its cell. An agent is asked once for each distinct set of settings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from pytest_retort.errors import BadInput, Place, SettingRefused
from pytest_retort.matrix.entries import Entry
from pytest_retort.matrix.levels import Vocabulary
from pytest_retort.matrix.stacks import Stack
from pytest_retort.values.cell import Cell

_SHOWN_TO_AGENT = ("model", "effort", "tooling", "stack")


class Resolver:
    def __init__(self, entry: Entry, vocabulary: Vocabulary, shared: Mapping[str, object]) -> None:
        """`shared` holds the fields that all of the matrix's cells have in common."""
        self._entry, self._vocabulary, self._shared = entry, vocabulary, shared
        self._resolved: dict[tuple[str | None, ...], Cell] = {}

    def cell(self, stack: Stack, agent: str, language: str) -> Cell:
        """The first replicate."""
        factors = {factor: level.text for factor, level in stack.levels.items()}
        shown = (*_SHOWN_TO_AGENT, *self._vocabulary.agents.kind_of(agent).factors)
        key = (agent, language, *map(factors.get, shown))
        if key not in self._resolved:
            self._resolved[key] = self._resolve(stack, factors, agent, language)
        prompt = factors.get("prompt", "none")
        return replace(
            self._resolved[key],
            factors=factors,
            framework=factors.get("framework"),
            prompt=prompt,
            prompt_text=self._vocabulary.prompts.text(prompt),
        )

    def _resolve(self, stack: Stack, factors: dict[str, str], agent: str, language: str) -> Cell:
        vocabulary = self._vocabulary
        profile, kind = vocabulary.agents.profiles[agent], vocabulary.agents.kind_of(agent)
        tooling = factors.get("tooling", "none")
        cell = Cell(
            task=self._entry.task,
            profile=profile,
            factors=factors,
            language=language,
            model=factors.get("model", profile.model),
            effort=factors.get("effort"),
            tooling=tooling,
            own_tooling=vocabulary.tooling.get(tooling),
            limits=self._entry.limits,
            **self._shared,  # type: ignore[arg-type]
        )
        if preset := vocabulary.presets.get(factors.get("stack", "")):
            cell = preset.apply(cell, kind)
        try:
            return kind.resolve(cell)
        except SettingRefused as refusal:
            place = self._place(refusal.key.partition(".")[0], stack, agent)
            raise BadInput(refusal.problem, cure=refusal.cure, place=place) from None

    def _place(self, key: str, stack: Stack, agent: str) -> Place:
        """Where the user typed that setting, or else the nearest thing that brought it in."""
        levels = {factor: level.place for factor, level in stack.levels.items()}
        profile = self._vocabulary.agents.places.get(agent, {})
        places = {**self._entry.limit_places, **profile}
        if preset := "stack" in levels and self._vocabulary.presets.get(stack.levels["stack"].text):
            places |= {name: node.place for name, node in preset.settings.items()}
        places |= levels
        nearest = (places[name] for name in (key, "", "agent", "model") if name in places)
        return next(nearest, self._entry.place)
