"""The levels of adrianco/retort's factor `stack`: a local model with its context and sampling."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from pytest_retort.matrix.known import AgentKind
from pytest_retort.matrix.profiles import option
from pytest_retort.userfiles.node import Node, given
from pytest_retort.values.cell import Cell


@dataclass(frozen=True, kw_only=True)
class Preset:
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


def read_presets(section: Node, base_url: str | None) -> dict[str, Preset]:
    return {
        name: Preset(name=name, base_url=base_url, settings=given(entry.folded()))
        for name, entry in section.entries().items()
    }
