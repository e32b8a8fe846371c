"""Which factors and levels exist, and their one spelling."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pytest_retort.errors import Place
from pytest_retort.matrix import keys
from pytest_retort.matrix.known import KnownNames
from pytest_retort.matrix.presets import Preset
from pytest_retort.matrix.profiles import Agents
from pytest_retort.matrix.prompt_levels import Prompts
from pytest_retort.userfiles.names import find, quote
from pytest_retort.userfiles.node import Node
from pytest_retort.values.cell import DEFAULT_EFFORT, EFFORTS, Tooling

_RESERVED = ("task", "rep", "replicate", "replicates")


class Level(NamedTuple):
    text: str
    place: Place


@dataclass(frozen=True, kw_only=True)
class Vocabulary:
    known: KnownNames
    agents: Agents
    prompts: Prompts
    tooling: Mapping[str, Tooling]
    presets: Mapping[str, Preset] = field(default_factory=dict)

    @property
    def factors(self) -> Collection[str]:
        """Those that have a meaning for every agent."""
        return [*keys.FACTORS, "stack"] if self.presets else keys.FACTORS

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
                return node.choice(self.known.languages, "language")
            case "agent":
                return self.agents.level(node)
            case "effort":
                return find(node.label(), (DEFAULT_EFFORT, *EFFORTS)) or node.label()
            case "prompt":
                cure = f"Or write prompts/{node.label()}.md beside the matrix."
                return node.choice(self.prompts.names, "prompt", cure)
            case "tooling":
                levels = {"none", *self.known.tools, *self.tooling}
                return node.choice(levels, "tooling", "Or define it under `tooling`.")
            case "stack" if self.presets:
                return node.choice(self.presets, "stack preset")
            case "model":
                return self._model(node)
            case _:
                return node.label()

    def _model(self, node: Node) -> str:
        label = node.label()
        is_several = sum(bool(self.agents.claiming(word)) for word in label.split()) > 1
        if is_several or re.search(r"[,;“”‘’]", label):
            raise node.error(
                f"{quote(label)} cannot be a model's name.",
                "Write several models as [one, two], and use straight quotes.",
            )
        return label
