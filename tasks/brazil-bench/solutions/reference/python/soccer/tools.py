"""Describe the queries as MCP tools, and check their arguments."""

import inspect
from datetime import date
from typing import Any

from .queries import Answer, Queries

COMPETITIONS = ["serie-a", "serie-b", "serie-c", "copa-do-brasil", "libertadores"]
CLUB = {"type": "string", "description": "A club, in any spelling that the files use"}
DATE = {"type": "string", "format": "date", "description": "YYYY-MM-DD, inclusive"}
ARGUMENTS: dict[str, dict[str, Any]] = {
    "team": CLUB,
    "opponent": CLUB,
    "club": CLUB,
    "venue": {"type": "string", "enum": ["home", "away", "all"]},
    "competition": {"type": "string", "enum": COMPETITIONS},
    "season": {"type": "integer", "description": "The edition, not the calendar year"},
    "date_from": DATE,
    "date_to": DATE,
    "limit": {"type": "integer", "minimum": 0},
    "name": {"type": "string", "description": "Any part of a player's name"},
    "nationality": {"type": "string"},
}
PYTHON_TYPES = {"string": str, "integer": int}


class BadCall(Exception):
    """The caller's mistake, with what to do about it."""


class Toolbox:
    def __init__(self, queries: Queries) -> None:
        methods = inspect.getmembers(queries, inspect.ismethod)
        self._tools = {name: method for name, method in methods if not name.startswith("_")}

    def describe(self) -> list[dict[str, Any]]:
        return [
            {"name": name, "description": tool.__doc__, "inputSchema": _schema(tool)}
            for name, tool in self._tools.items()
        ]

    def call(self, name: str, arguments: dict[str, Any]) -> Answer:
        if name not in self._tools:
            raise BadCall(f"No tool is named {name!r}. The tools: {', '.join(self._tools)}.")
        given = {key: value for key, value in arguments.items() if value is not None}
        try:
            inspect.signature(self._tools[name]).bind(**given)
        except TypeError as error:
            raise BadCall(f"{name}: {error}") from None
        return self._tools[name](**{key: _checked(key, value) for key, value in given.items()})


def _schema(tool: Any) -> dict[str, Any]:
    parameters = inspect.signature(tool).parameters
    return {
        "type": "object",
        "properties": {name: ARGUMENTS[name] for name in parameters},
        "required": [name for name, each in parameters.items() if each.default is each.empty],
    }


def _checked(name: str, value: Any) -> Any:
    schema = ARGUMENTS[name]
    if type(value) is not PYTHON_TYPES[schema["type"]]:
        raise BadCall(f"{name} must be of type {schema['type']}, not {value!r}")
    if "enum" in schema and value not in schema["enum"]:
        raise BadCall(f"{name} must be one of {', '.join(schema['enum'])}, not {value!r}")
    if "minimum" in schema and value < schema["minimum"]:
        raise BadCall(f"{name} must be at least {schema['minimum']}, not {value}")
    if schema is DATE:
        try:
            return date.fromisoformat(value)
        except ValueError:
            raise BadCall(f"{name} must be a date as YYYY-MM-DD, not {value!r}") from None
    return value
