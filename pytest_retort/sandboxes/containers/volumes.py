"""Labelled volumes that are filled once, and then only read."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from pytest_retort.sandboxes.containers.engine import (
    MADE_LABEL,
    Engine,
    engine_errors,
    one_at_a_time,
)

HOLDS_LABEL = "pytest-retort.holds"
READY = "-ready"


def filled_once(engine: Engine, what: str, fill: Callable[[str], None]) -> str:
    """The volume's name. Labels cannot change, so an empty second one says that it is whole."""
    from docker.errors import APIError

    labels = {MADE_LABEL: "volume", HOLDS_LABEL: what}
    with engine_errors(f"make a volume for {what}"), one_at_a_time(engine.address, what):
        found = engine.api.volumes({"label": f"{HOLDS_LABEL}={what}"})["Volumes"] or ()
        names = {str(volume["Name"]) for volume in found}
        if whole := [name for name in sorted(names) if name + READY in names]:
            return whole[0]
        name = f"retort-{what}-{uuid.uuid4().hex[:6]}"
        engine.api.create_volume(name, labels=labels)
        try:
            fill(name)
        except BaseException:
            with suppress(APIError):
                engine.api.remove_volume(name)
            raise
        engine.api.create_volume(name + READY, labels=labels)
        return name


def volume_mount(volume: str | None, place: PurePath, *, writable: bool = False) -> Any:
    """With no name, it is an empty one that goes with its container."""
    from docker.types import Mount

    return Mount(str(place), volume, read_only=not writable, no_copy=True)
