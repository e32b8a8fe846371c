"""Values as JSON files: written whole or not at all, and read whatever keys they have."""

from __future__ import annotations

import dataclasses
import json
import math
import os
import re
import secrets
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from pytest_retort.errors import BadInput, BenchError, Place

FORMAT = 1
LONGEST_TEXT = 200_000  # the raw log keeps the rest
LARGEST_INTEGER = 2**60  # so that SQLite can hold the sum of four
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")

Value = TypeVar("Value")


def plain(value: Any) -> Any:
    """A value as data that both JSON and SQLite accept. A senseless number becomes unknown."""
    if isinstance(value, str):
        return UNSTORABLE.sub("\ufffd", value[:LONGEST_TEXT])
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, int):
        return value if abs(value) < LARGEST_INTEGER else None
    if value is None:
        return None
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, dict | Mapping):  # `dict` is the quicker test
        return {plain(str(key)): plain(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value):
        data = {
            field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)
        }
        return {name: item for name, item in data.items() if item is not None}
    return plain(str(value))


def from_plain(kind: type[Value], data: Any) -> Value:
    return cast("Value", _adapter(cast("Any", kind)).validate_python(data))


def write_value(path: Path, value: object, *, durable: bool = True) -> None:
    """`durable` waits for the disk, so that a power cut cannot leave an empty file."""
    text = json.dumps({"format": FORMAT, **plain(value)}, indent=1, ensure_ascii=False)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("w", encoding="utf-8") as file:
                file.write(text + "\n")
                file.flush()
                if durable:
                    os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise BenchError(f"Cannot write {path}: {error.strerror}.") from error


def read_value(path: Path, kind: type[Value], prune: Callable[[Any], None] | None = None) -> Value:
    """`prune` may take from the data what is not wanted, before the slow part of the reading."""
    try:
        data = json.loads(path.read_bytes())
        if not isinstance(data, dict):
            raise ValueError("it holds no JSON object")
        if data.get("format", FORMAT) != FORMAT:
            raise BadInput(
                f"This file has format {data['format']}, and this version reads {FORMAT}.",
                cure="Upgrade pytest-retort.",
                place=Place(path),
            )
        if prune:
            prune(data)
        return from_plain(kind, plain(data))
    except (OSError, ValueError, RecursionError) as error:
        why = " ".join(_without_quotes(error).split()[:30])
        raise BadInput(f"This file cannot be read: {why}", place=Place(path)) from error


def _without_quotes(error: Exception) -> str:
    """The file may be a link to any other, and reports show this."""
    from pydantic import ValidationError

    if not isinstance(error, ValidationError):
        return str(error)
    return "; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors() if each["loc"])


@cache
def _adapter(kind: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
