"""Gives each stack its agent, and holds it to the factors that this agent reads."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from pytest_retort.errors import BadInput, Place
from pytest_retort.matrix.known import AgentKind
from pytest_retort.matrix.levels import Vocabulary
from pytest_retort.matrix.stacks import Stack
from pytest_retort.userfiles.names import quote, unknown

_OF_A_MODEL = ("model", "effort")


class Fitting:
    def __init__(self, vocabulary: Vocabulary, stacks: Sequence[Stack], place: Place) -> None:
        """`stacks` are all that will run. `place` is the factors'."""
        self.notes: dict[str, None] = {}
        self._vocabulary, self._agents, self._place = vocabulary, vocabulary.agents, place
        self._claims: dict[str, str | None] = {}
        self._meaningful = frozenset(vocabulary.factors)
        named = {stack.levels["agent"].text for stack in stacks if "agent" in stack.levels}
        self._refuse_unread(stacks, named)
        used = {self.agent(stack) for stack in stacks}
        self._any_model = any(self._agents.kind_of(name).takes_model for name in used)

    def agent(self, stack: Stack) -> str:
        if "agent" in stack.levels:
            return stack.levels["agent"].text
        own = ", ".join(self._agents.places)
        cure = "Name one with the factor `agent`" + (f", such as your {own}." if own else ".")
        if "model" not in stack.levels:
            place = next((level.place for level in stack.levels.values()), self._place)
            raise BadInput("This stack has no agent and no model.", cure=cure, place=place)
        model, place = stack.levels["model"]
        if claimed := self._claiming(model):
            return claimed
        raise BadInput(
            f"No agent is known for the model {quote(model)}.",
            cure=f"Check its spelling. Or: {cure}",
            place=place,
        )

    def fitted(self, stack: Stack, agent: str) -> Stack:
        """Beside agents that call a model, one that calls none runs without their factors."""
        kind = self._agents.kind_of(agent)
        unread = [factor for factor in stack.levels if not self._reads(kind, factor)]
        if not kind.takes_model and self._any_model:
            unread += [factor for factor in _OF_A_MODEL if factor in stack.levels]
            if unread:
                self.notes[f"{agent} calls no model, so it runs without {', '.join(unread)}."] = (
                    None
                )
            return replace(stack, levels={f: v for f, v in stack.levels.items() if f not in unread})
        if unread:
            raise BadInput(
                f"The agent {agent} would ignore the factor {unread[0]}, and run the same cell "
                "once for each level.",
                cure="Give this agent stacks of its own under `include`, or a matrix of its own.",
                place=stack.levels[unread[0]].place,
            )
        return stack

    def _claiming(self, model: str) -> str | None:
        if model not in self._claims:
            self._claims[model] = self._agents.claiming(model)
        return self._claims[model]

    def _reads(self, kind: AgentKind, factor: str) -> bool:
        return factor in self._meaningful or factor in kind.factors or "*" in kind.factors

    def _refuse_unread(self, stacks: Sequence[Stack], named: Collection[str]) -> None:
        """Before agents are picked, so that `modle` is called a typo and not a missing model."""
        models = {stack.levels["model"].text for stack in stacks if "model" in stack.levels}
        agents = {*named, *filter(None, map(self._claiming, models))}
        kinds = [self._agents.kind_of(name) for name in agents]
        levels = {factor: level for stack in stacks[::-1] for factor, level in stack.levels.items()}
        for factor, level in levels.items():
            if factor not in self._meaningful and not any(self._reads(k, factor) for k in kinds):
                readable = {*self._meaningful, *(name for kind in kinds for name in kind.factors)}
                cure = "Any other factor needs a `command` agent or a plugin that reads it."
                raise unknown("factor", factor, readable, place=level.place, cure=cure)
