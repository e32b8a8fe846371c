"""Reads the keys that hold for the whole experiment."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from pytest_retort.matrix import keys
from pytest_retort.matrix.value import Expectation, Fraction, Matrix
from pytest_retort.userfiles.names import find, unknown
from pytest_retort.userfiles.node import Node, given
from pytest_retort.values.cell import SandboxSettings

_MAX_RETRIES = 100


def with_settings(matrix: Matrix, fields: Mapping[str, Node]) -> Matrix:
    settings: dict[str, Any] = {}
    limits = fields["limits"].fields(keys.LIMITS) if "limits" in fields else {}
    for key in limits.keys() - keys.RUN_LIMITS.keys():
        settings[key] = math.inf if limits[key].is_none else limits[key].number(zero=True)
    if "retries" in fields:
        settings["retries"] = fields["retries"].integer(zero=True, most=_MAX_RETRIES)
    if "attempts" in fields:
        settings["attempts"] = fields["attempts"].integer(most=2)
    if "workspace_root" in fields:
        settings["workspace_root"] = fields["workspace_root"].path(matrix.path.parent)
    if "expect" in fields:
        settings["expect"] = _expectation(fields["expect"])
    if "design" in fields:
        settings["design"] = _fraction(fields["design"])
    return replace(matrix, **settings)


def read_sandbox(section: Node, known: Collection[str], chosen: str | None) -> SandboxSettings:
    """`chosen` is the command line's, which beats the file's name and keeps its other keys."""
    names = {"auto", *known}
    fields = given(section.fields(keys.SANDBOX) if section.is_mapping else {"name": section})
    name = fields["name"].choice(names, "sandbox") if "name" in fields else "auto"
    if chosen is not None:
        found = find(chosen, names)
        if found is None:
            raise unknown("--retort-sandbox", chosen, names)
        name = found
    return SandboxSettings(
        name=name,
        image=fields["image"].text() if "image" in fields else None,
        base_image=fields["base_image"].text() if "base_image" in fields else None,
        memory_mb=fields["memory_mb"].integer() if "memory_mb" in fields else None,
        cpus=fields["cpus"].number() if "cpus" in fields else None,
        processes=fields["processes"].integer() if "processes" in fields else None,
    )


def _expectation(section: Node) -> Expectation:
    fields = given(section.fields(keys.EXPECT))
    rate, cost, seconds = (fields.get(key) for key in keys.EXPECT)
    return Expectation(
        pass_rate=rate.number(zero=True, most=1) if rate else 1,
        cost_usd=cost.number(zero=True) if cost else None,
        duration_seconds=seconds.number() if seconds else None,
    )


def _fraction(section: Node) -> Fraction:
    if isinstance(section.value, str):
        raise section.error(
            "`design` takes {fraction: 0.25} or {runs: 24}.", "Give a CSV with --retort-design."
        )
    fields = given(section.fields(keys.DESIGN))
    if len(fields) != 1:
        raise section.error("`design` needs either `fraction` or `runs`.", "Give one of them.")
    if "runs" in fields:
        return Fraction(runs=fields["runs"].integer())
    return Fraction(fraction=fields["fraction"].number(most=1))
