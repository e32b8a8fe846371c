"""Takes values out of JSON that an agent printed, which may have any shape at all."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

Event = Mapping[str, Any]

_OBJECT_LINE = re.compile(rb"^\{\s*\".*\}[ \t\r]*$", re.MULTILINE)
_SURROGATE = re.compile("[\ud800-\udfff]")
LARGEST = 10**15  # sums of such counts still fit the store's integers


def events_in(block: bytes) -> Iterator[Event]:
    """The lines that are JSON objects."""
    if b"{" in block:
        for line in _OBJECT_LINE.finditer(block):
            if event := parse(line[0]):
                yield event


def parse(data: bytes | str) -> Event:
    """The JSON object, or an empty one."""
    try:
        return table(json.loads(data.decode(errors="replace") if isinstance(data, bytes) else data))
    except (ValueError, RecursionError):
        return {}


def table(value: object) -> Event:
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[Event]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text(value: object) -> str:
    """Text that can be stored: JSON can spell half a character, which UTF-8 cannot."""
    if not isinstance(value, str):
        return ""
    return value if value.isascii() else _SURROGATE.sub("\ufffd", value)


def amount(value: object) -> float | None:
    """A finite number, not below zero."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if 0 <= value <= LARGEST and math.isfinite(value) else None


def whole(value: object) -> int | None:
    return value if type(value) is int and abs(value) <= LARGEST else None


def count(value: object) -> int:
    return int(amount(value) or 0)
