"""A setting takes effect or is refused."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_retort.errors import SettingRefused
from pytest_retort.userfiles.names import nearest
from pytest_retort.values.cell import DEFAULT_EFFORT, Cell


def effort_to_send(cell: Cell) -> str | None:
    return None if cell.effort == DEFAULT_EFFORT else cell.effort


def check_effort(cell: Cell, known: Sequence[str], honoured: Sequence[str] | None = None) -> None:
    """Refuse an effort that the agent lacks, or that is not among those its model honours."""
    effort = effort_to_send(cell)
    usable = known if honoured is None else honoured
    if effort is None or effort in usable:
        return
    cure = f"Use one of: {', '.join([*usable, DEFAULT_EFFORT])}."
    if effort in known:
        problem = f"{cell.profile.kind} would ignore or lower effort {effort} on {cell.model}."
        cure += f" Or exclude {{model: {cell.factors.get('model', cell.model)}, effort: {effort}}}."
    else:
        problem = f"{cell.profile.kind} has no effort {effort!r}."
        if near := nearest(effort, usable):
            cure = f"Did you mean {near!r}? {cure}"
    raise SettingRefused("effort", problem, cure=cure)


def check_vouched_effort(cell: Cell, known: Sequence[str], honoured: Sequence[str] | None) -> None:
    """As `check_effort`, where None means that nobody knows what this model's server honours."""
    if honoured is None and (effort := effort_to_send(cell)):
        raise SettingRefused(
            "effort",
            f"The server of {cell.model} may ignore effort {effort}, and say nothing.",
            cure="Remove the effort, or list those that it honours in the profile: "
            f"efforts: [{effort}].",
        )
    check_effort(cell, known, honoured)


def refuse_login(cell: Cell) -> None:
    if cell.profile.auth == "login":
        raise SettingRefused(
            "auth",
            f"{cell.profile.kind} needs a key.",
            cure="For a login, use claude-code or codex.",
        )


def refuse_model_settings(cell: Cell) -> None:
    """For an agent that calls no model."""
    profile = cell.profile
    given = {
        "model": cell.model,
        "effort": effort_to_send(cell),
        "base_url": profile.base_url,
        "env": profile.env,
        "pass_env": profile.pass_env,
        "mounts": profile.mounts,
        "auth": profile.auth != "auto",
        "price": profile.price and not profile.price.free,
    }
    for key, value in given.items():
        if value:
            raise SettingRefused(
                key,
                f"The agent {profile.name} calls no model, so it would ignore `{key}`.",
                cure=f"Remove `{key}`, or give this agent a stack of its own under `include`.",
            )
