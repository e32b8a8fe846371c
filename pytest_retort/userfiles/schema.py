"""Pieces of JSON Schema. A reader's table of keys is made of them, so it is the schema too."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

Schema = Mapping[str, Any]
Keys = Mapping[str, Schema]

TEXT: Schema = {"type": "string"}
SCALAR: Schema = {"type": ["string", "number", "boolean"]}
POSITIVE: Schema = {"type": "number", "exclusiveMinimum": 0}
COUNT: Schema = {"type": "integer", "minimum": 1}
VARIABLES: Schema = {"type": "object", "additionalProperties": SCALAR}


def key(description: str, shape: Schema) -> Schema:
    return {"description": description, **shape}


def either(*shapes: Schema) -> Schema:
    return {"anyOf": list(shapes)}


def one_or_more(shape: Schema) -> Schema:
    return either(shape, {"type": "array", "items": shape})


def words(*choices: str) -> Schema:
    return {"enum": list(choices)}


def named(shape: Schema) -> Schema:
    """A mapping from the user's own names."""
    return {"type": "object", "additionalProperties": shape}


def record(keys: Keys, *, required: Sequence[str] = (), others: bool | Schema = False) -> Schema:
    shape = {"type": "object", "properties": dict(keys), "additionalProperties": others}
    return {**shape, "required": list(required)} if required else shape


def file_schema(title: str, shape: Schema) -> Schema:
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": title,
        **shape,
        "patternProperties": {r"^(x-|\.|\$schema$)": {}},
    }
