"""A profile's settings, checked: each takes effect or is refused."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pytest_retort.errors import SettingRefused
from pytest_retort.userfiles.names import nearest
from pytest_retort.values.cell import DEFAULT_EFFORT, Cell

SAMPLING_RANGES = {
    "temperature": (0, 2),
    "top_p": (0, 1),
    "top_k": (0, math.inf),
    "min_p": (0, 1),
    "repetition_penalty": (0, math.inf),
    "presence_penalty": (-2, 2),
    "frequency_penalty": (-2, 2),
    "seed": (0, math.inf),
}
WHOLE_NUMBERS = ("top_k", "seed")


@dataclass(frozen=True, kw_only=True)
class Options:
    model: str
    effort: str | None = None
    sampling: Mapping[str, float] = field(default_factory=dict)
    context_length: int | None = None
    max_output_tokens: int | None = None
    max_retries: int = 10
    efforts: tuple[str, ...] = ()  # those that the user vouches for


def options_of(cell: Cell) -> Options:
    """Raises SettingRefused."""
    if not cell.model:
        raise SettingRefused(
            "model",
            f"The agent {cell.agent} has no model.",
            cure="Add the factor `model`, or give its profile a `model`.",
        )
    given = cell.profile.options
    efforts = given.get("efforts", ())
    least = {"context_length": 1, "max_output_tokens": 1, "max_retries": 0}
    counts: dict[str, Any] = {
        key: _whole(key, given[key], least=least[key]) for key in least if key in given
    }
    return Options(
        model=cell.model,
        effort=effort_to_send(cell),
        sampling=_sampling(given.get("sampling", {})),
        **counts,
        efforts=tuple(map(str, efforts if isinstance(efforts, list | tuple) else [efforts])),
    )


def refuse_sampling(options: Options, honoured: Collection[str], by_whom: str) -> None:
    for key in options.sampling:
        if key not in honoured:
            usable = f" It takes: {', '.join(honoured)}." if honoured else ""
            raise SettingRefused(
                f"sampling.{key}",
                f"{by_whom} would ignore or reject `{key}`.",
                cure=f"Remove it from `sampling`.{usable}",
            )


def _sampling(given: object) -> dict[str, float]:
    if not isinstance(given, Mapping):
        raise SettingRefused(
            "sampling", "`sampling` is not a mapping.", cure="Write: sampling: {temperature: 0.7}."
        )
    return {key: _sampling_value(key, value) for key, value in given.items()}


def _sampling_value(key: str, value: object) -> float:
    if key not in SAMPLING_RANGES:
        raise SettingRefused(
            f"sampling.{key}",
            f"There is no sampling setting `{key}`.",
            cure=f"Use one of: {', '.join(SAMPLING_RANGES)}.",
        )
    if key in WHOLE_NUMBERS:
        return _whole(f"sampling.{key}", value, least=0)
    least, most = SAMPLING_RANGES[key]
    number = number_in(value)
    if not (math.isfinite(number) and least <= number <= most):
        raise SettingRefused(
            f"sampling.{key}",
            f"`{key}` cannot be {value!r}.",
            cure=f"Give a number from {least}{'' if most == math.inf else f' to {most}'}.",
        )
    return number


def number_in(value: object) -> float:
    """NaN, which lies in no range, if it is not a number."""
    try:
        return float(str(value))
    except ValueError:
        return math.nan


def _whole(key: str, value: object, *, least: int) -> int:
    digits = str(value).replace("_", "")
    if not digits.isdecimal() or len(digits) > 18 or int(digits) < least:
        raise SettingRefused(
            key, f"`{key}` cannot be {value!r}.", cure=f"Give a whole number from {least}."
        )
    return int(digits)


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


def check_listed_effort(cell: Cell, known: Sequence[str], honoured: Sequence[str] | None) -> None:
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
