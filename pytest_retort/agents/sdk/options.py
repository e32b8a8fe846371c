"""A profile's own keys, from text to checked values."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from pytest_retort.agents.driving.settings import effort_to_send
from pytest_retort.errors import SettingRefused
from pytest_retort.values.cell import Cell

KEYS = frozenset({"sampling", "context_length", "max_output_tokens", "max_retries", "efforts"})
DEFAULT_RETRIES = 10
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
    max_retries: int = DEFAULT_RETRIES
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
    lengths = {
        key: _whole(key, given[key], least=1)
        for key in ("context_length", "max_output_tokens")
        if key in given
    }
    return Options(
        model=cell.model,
        effort=effort_to_send(cell),
        sampling=_sampling(given.get("sampling", {})),
        context_length=lengths.get("context_length"),
        max_output_tokens=lengths.get("max_output_tokens"),
        max_retries=_whole("max_retries", given.get("max_retries", DEFAULT_RETRIES), least=0),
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
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not (math.isfinite(number) and least <= number <= most):
        raise SettingRefused(
            f"sampling.{key}",
            f"`{key}` cannot be {value!r}.",
            cure=f"Give a number from {least}{'' if most == math.inf else f' to {most}'}.",
        )
    return number


def _whole(key: str, value: object, *, least: int) -> int:
    digits = str(value).replace("_", "")
    if not digits.isdecimal() or len(digits) > 18 or int(digits) < least:
        raise SettingRefused(
            key, f"`{key}` cannot be {value!r}.", cure=f"Give a whole number from {least}."
        )
    return int(digits)
