"""Calls and values as the plain data that an execnet channel carries."""

from __future__ import annotations

from typing import Any

from pytest_retort.store.serialising import plain

REPLY, FAILURE, STOP = "reply", "failure", "stop"  # what the controller sends


def encode(value: object) -> Any:
    return value if isinstance(value, bytes) else plain(value)
