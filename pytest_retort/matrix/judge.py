"""Reads `judge`."""

from __future__ import annotations

from dataclasses import replace

from pytest_retort.matrix import keys
from pytest_retort.matrix.profiles import Agents, read_url
from pytest_retort.userfiles.names import quote
from pytest_retort.userfiles.node import Node, given
from pytest_retort.values.cell import Cell, JudgeSettings, Profile
from pytest_retort.values.task import Task

_SDK_OF = {"claude-code": "anthropic", "codex": "openai"}


def read_judge(section: Node, agents: Agents, task: Task) -> JudgeSettings | None:
    """`task` is any of the matrix's: an agent spells out a model only within a cell."""
    if section.is_none or (not section.is_mapping and section.text().lower() in ("off", "false")):
        return None
    fields = given(section.fields(keys.JUDGE)) if section.is_mapping else {"model": section}
    profile = _named_profile(fields["agent"], agents) if "agent" in fields else None
    model = fields["model"].label() if "model" in fields else profile and profile.model
    if not model:
        raise section.error("The judge has no model.", "Add one: judge: {model: claude-opus-4-8}.")
    if profile is None:
        profile = _fitting_profile(model, "base_url" in fields, section, agents)
    if "base_url" in fields:
        profile = replace(profile, base_url=read_url(fields["base_url"]))
    if kind := agents.kinds.get(profile.kind):
        with fields.get("model", section).blamed():
            model = kind.resolve(Cell(task=task, profile=profile, model=model)).model or model
    judge = JudgeSettings(model=model, profile=profile)
    if "timeout_minutes" in fields:
        judge = replace(judge, timeout_minutes=fields["timeout_minutes"].number())
    return judge


def _named_profile(node: Node, agents: Agents) -> Profile:
    name = node.choice({*keys.JUDGE_KINDS, *agents.places}, "judge agent")
    profile = _profile(name, node, agents)
    if profile.kind not in keys.JUDGE_KINDS:
        raise node.error(
            f"A profile of kind {profile.kind} cannot judge.",
            f"Use one of kind {', '.join(keys.JUDGE_KINDS)}.",
        )
    return profile


def _fitting_profile(model: str, has_url: bool, section: Node, agents: Agents) -> Profile:
    sdk = _SDK_OF.get(agents.claiming(model) or "", "openai" if has_url else None)
    if sdk is None:
        raise section.error(
            f"Cannot tell how to reach the judge's model {quote(model)}.",
            f"Add `agent:` with a profile, or one of {', '.join(keys.JUDGE_KINDS)}.",
        )
    return _profile(sdk, section, agents)


def _profile(name: str, node: Node, agents: Agents) -> Profile:
    return agents.profiles.get(name) or Profile(name=name, kind=name, folder=node.place.file.parent)
