"""Which factors and levels exist, and their one spelling."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from pytest_retort.errors import Place
from pytest_retort.matrix.known import AgentKind
from pytest_retort.matrix.profiles import Agents, option
from pytest_retort.matrix.prompt_levels import Prompts
from pytest_retort.matrix.schema import FACTORS
from pytest_retort.userfiles.names import find, quote
from pytest_retort.userfiles.node import Node
from pytest_retort.values.cell import DEFAULT_EFFORT, EFFORTS, Cell, Tooling

_RESERVED = ("task", "rep", "replicate", "replicates")


class Level(NamedTuple):
    text: str
    place: Place


@dataclass(frozen=True, kw_only=True)
class Preset:
    """A level of adrianco/retort's factor `stack`: a local model with its settings."""

    name: str
    base_url: str | None
    settings: Mapping[str, Node]  # `model`, and a profile's options

    def apply(self, cell: Cell, kind: AgentKind) -> Cell:
        settings = dict(self.settings)
        model = self._model(cell, settings.pop("model")) if "model" in settings else cell.model
        for key, node in settings.items():
            if key not in kind.options:
                raise node.error(
                    f"The agent {cell.agent} cannot apply `{key}` of the stack {self.name}.",
                    "Remove the key, or leave `stack` empty in this agent's rows of the design.",
                )
        options = {key: option(node) for key, node in settings.items()}
        profile = replace(
            cell.profile,
            model=model,
            base_url=cell.profile.base_url or self.base_url,
            options={**cell.profile.options, **options},
        )
        return replace(cell, profile=profile, model=model)

    def _model(self, cell: Cell, served: Node) -> str:
        typed = cell.factors.get("model")
        # Such a level is `provider/id`, where the provider is a name for the local server.
        if typed and served.label() not in (typed, typed.partition("/")[2]):
            raise served.error(
                f"The stack {self.name} serves {served.label()}, but its cell asks for {typed}.",
                "Correct the design's row, or this preset.",
            )
        return served.label()


@dataclass(frozen=True, kw_only=True)
class KnownLevels:
    languages: Collection[str]
    tools: Collection[str]
    agents: Agents
    prompts: Prompts
    tooling: Mapping[str, Tooling]
    presets: Mapping[str, Preset]

    @property
    def factors(self) -> Collection[str]:
        """Those that have a meaning for every agent."""
        return [*FACTORS, "stack"] if self.presets else FACTORS

    def levels(self, factor: str, node: Node) -> list[Level]:
        """A factor's levels: at least one, and none twice."""
        if factor in _RESERVED or not re.fullmatch(r"[^\W\d]\w*", factor):
            raise node.error(
                f"{quote(factor)} cannot be a factor.",
                "Use letters, digits and underscores; `tasks` and `replicates` go at the top.",
            )
        levels: dict[str, Level] = {}
        for item in node.items():
            level = Level(self.spelling(factor, item), item.place)
            first = levels.setdefault(level.text, level)
            if first is not level:
                raise item.error(
                    f"Duplicate level {quote(level.text)} of {factor}: "
                    f"it is also on line {first.place.line}.",
                    "Keep one of them. For more runs, raise `replicates`.",
                )
        if not levels:
            raise node.error(f"The factor {factor} is empty.", "Give it a level, or remove it.")
        return list(levels.values())

    def spelling(self, factor: str, node: Node) -> str:
        """A named thing's own spelling, whatever the letter case. Other levels stay as typed."""
        match factor:
            case "language":
                return node.choice(self.languages, "language")
            case "agent":
                return self.agents.level(node)
            case "effort":
                return find(node.label(), (DEFAULT_EFFORT, *EFFORTS)) or node.label()
            case "prompt":
                cure = f"Or write prompts/{node.label()}.md beside the matrix."
                return node.choice(self.prompts.names, "prompt", cure)
            case "tooling":
                levels = {"none", *self.tools, *self.tooling}
                return node.choice(levels, "tooling", "Or define it under `tooling`.")
            case "stack" if self.presets:
                return node.choice(self.presets, "stack preset")
            case "model":
                return self._model(node)
            case _:
                return node.label()

    def _model(self, node: Node) -> str:
        label = node.label()
        is_several = sum(bool(self.agents.for_model(word)) for word in label.split()) > 1
        if is_several or re.search(r"[,;“”‘’]", label):
            raise node.error(
                f"{quote(label)} cannot be a model's name.",
                "Write several models as [one, two], and use straight quotes.",
            )
        return label
