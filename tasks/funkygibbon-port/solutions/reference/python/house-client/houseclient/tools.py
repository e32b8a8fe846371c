"""Describe the graph's methods as MCP tools, and check their arguments."""

import inspect
from typing import Any

from .graph import Answer, Graph
from .view import BadCall

ENTITY_TYPES = ["home", "room", "device", "zone", "door", "window", "procedure", "manual"]
ENTITY_TYPES += ["note", "schedule", "automation", "app"]
TEXT = {"type": "string"}
# Any other argument is text.
SCHEMAS: dict[str, dict[str, Any]] = {
    "entity_type": {"type": "string", "enum": ENTITY_TYPES},
    "entity_types": {"type": "array", "items": TEXT},
    "content": {"type": "object"},
    "changes": {"type": "object"},
    "properties": {"type": "object"},
    "limit": {"type": "integer"},
    "max_depth": {"type": "integer"},
    "threshold": {"type": "number"},
}
TYPES = {"string": str, "array": list, "object": dict, "integer": int, "number": (int, float)}


class Toolbox:
    def __init__(self, graph: Graph) -> None:
        methods = inspect.getmembers(graph, inspect.ismethod)
        self._tools = {name: method for name, method in methods if not name.startswith("_")}

    def describe(self) -> list[dict[str, Any]]:
        return [_description(name, tool) for name, tool in self._tools.items()]

    def call(self, name: str, arguments: dict[str, Any]) -> Answer:
        if name not in self._tools:
            raise BadCall(f"There is no tool {name!r}.")
        given = {key: value for key, value in arguments.items() if value is not None}
        try:
            inspect.signature(self._tools[name]).bind(**given)
        except TypeError as error:
            raise BadCall(f"{name}: {error}") from None
        for key, value in given.items():
            schema = SCHEMAS.get(key, TEXT)
            if not isinstance(value, TYPES[schema["type"]]):
                raise BadCall(f"{key} must be of type {schema['type']}.")
            if "enum" in schema and value not in schema["enum"]:
                raise BadCall(f"{key} must be one of {', '.join(schema['enum'])}.")
        return self._tools[name](**given)


def _description(name: str, tool: Any) -> dict[str, Any]:
    parameters = inspect.signature(tool).parameters
    schema = {
        "type": "object",
        "properties": {key: SCHEMAS.get(key, TEXT) for key in parameters},
        "required": [key for key, each in parameters.items() if each.default is each.empty],
    }
    return {"name": name, "description": tool.__doc__, "inputSchema": schema}
