"""Reads `agents` and `judge`: the profiles, and the one that judges."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from pytest_retort.errors import Place
from pytest_retort.matrix.known import AgentKind
from pytest_retort.matrix.schema import JUDGE_KINDS, JudgeKeys, ProfileKeys
from pytest_retort.userfiles.names import find, fold, quote
from pytest_retort.userfiles.node import Node, placed
from pytest_retort.userfiles.schema import FromZero
from pytest_retort.values.cell import Cell, JudgeSettings, Profile
from pytest_retort.values.task import Task

_COMMAND_RECIPE = "Any other program can run as {kind: command, command: ./my-agent.sh}."
_SDK_OF = {"claude-code": "anthropic", "codex": "openai"}


class Agents:
    """Every level of the factor `agent`: the file's profiles, over the built-in ones."""

    def __init__(
        self, entries: Mapping[str, ProfileKeys], kinds: Mapping[str, AgentKind], folder: Path
    ) -> None:
        self.kinds, self._folder = kinds, folder
        self.profiles = {name: Profile(name=name, kind=name, folder=folder) for name in kinds}
        self.places: dict[str, dict[str, Place]] = {}  # of the file's profiles, then by key
        for name, entry in entries.items():
            self._add(find(name, kinds) or name, entry)

    def level(self, node: Node) -> str:
        return node.choice(self.profiles, "agent", f"Or add a profile. {_COMMAND_RECIPE}")

    def kind_of(self, name: str) -> AgentKind:
        return self.kinds[self.profiles[name].kind]

    def for_model(self, model: str) -> str | None:
        return next((name for name, kind in self.kinds.items() if kind.claims(model)), None)

    def judge(self, keys: JudgeKeys, task: Task) -> JudgeSettings:
        """`task` is any of the matrix's: an agent spells out a model only within a cell."""
        profile = self._named_judge(keys.at("agent")) if keys.agent else None
        model = keys.model or (profile.model if profile else None)
        if not model:
            cure = "Add one: judge: {model: claude-opus-4-8}."
            raise keys.node.error("The judge has no model.", cure)
        if profile is None:
            sdk = _SDK_OF.get(self.for_model(model) or "", "openai" if keys.base_url else None)
            if sdk is None:
                raise keys.node.error(
                    f"Cannot tell how to reach the judge's model {quote(model)}.",
                    f"Add `agent:` with a profile, or one of {', '.join(JUDGE_KINDS)}.",
                )
            profile = self._profile(sdk)
        profile = replace(profile, **keys.given("base_url"))
        if kind := self.kinds.get(profile.kind):
            with placed(keys.at("model").place):
                model = kind.resolve(Cell(task=task, profile=profile, model=model)).model or model
        return JudgeSettings(model=model, profile=profile, **keys.given("timeout_minutes"))

    def _named_judge(self, node: Node) -> Profile:
        profile = self._profile(node.choice({*JUDGE_KINDS, *self.places}, "judge agent"))
        if profile.kind not in JUDGE_KINDS:
            raise node.error(
                f"A profile of kind {profile.kind} cannot judge.",
                f"Use one of kind {', '.join(JUDGE_KINDS)}.",
            )
        return profile

    def _profile(self, name: str) -> Profile:
        return self.profiles.get(name) or Profile(name=name, kind=name, folder=self._folder)

    def _add(self, name: str, entry: ProfileKeys) -> None:
        kind = self._kind(name, entry)
        allowed = {*ProfileKeys.model_fields, *self.kinds[kind].options}
        for key, node in entry.node.folded().items():
            readers = sorted(other for other in self.kinds if key in self.kinds[other].options)
            if readers and key not in allowed:
                raise node.error(
                    f"An agent of kind {kind} would ignore `{key}`.",
                    f"Remove it, or use a kind that reads it: {', '.join(readers)}.",
                )
        nodes = {key: node for key, node in entry.node.fields(allowed).items() if entry.has(key)}
        options = {key: option(nodes[key]) for key in nodes if key not in ProfileKeys.model_fields}
        settings: dict[str, Any] = entry.given(*ProfileKeys.model_fields) | {"kind": kind}
        self.profiles[name] = Profile(name=name, folder=self._folder, options=options, **settings)
        self.places[name] = {"": entry.node.place} | {key: nodes[key].place for key in nodes}

    def _kind(self, name: str, entry: ProfileKeys) -> str:
        if entry.kind:
            return entry.at("kind").choice(self.kinds, "kind of agent", _COMMAND_RECIPE)
        if name not in self.kinds:
            options = (key for kind in self.kinds.values() for key in kind.options)
            entry.node.fields({*ProfileKeys.model_fields, *options})  # `kind` may be misspelt
            raise entry.node.error(
                f"The profile {quote(name)} has no `kind`.",
                f"Add one of: {', '.join(sorted(self.kinds))}.",
            )
        return name


def option(node: Node) -> Any:
    """A kind's own setting, as text. The keys of `sampling` are ours, so their case is free."""
    if node.is_mapping and fold(node.name) == "sampling":
        return {key: _with_decimal_point(value) for key, value in node.folded().items()}
    return _with_decimal_point(node) if fold(node.name).startswith("context_") else node.plain()


def _with_decimal_point(node: Node) -> Any:
    text = node.value if isinstance(node.value, str) else ""
    if "," in text and text.lstrip("-").replace(",", "").isdigit():
        return f"{TypeAdapter(FromZero).validate_python(node):.12g}"
    return node.plain()
