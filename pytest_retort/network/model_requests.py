"""Which requests are for a model, and which would have its provider go to the web."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

Api = Literal["anthropic", "openai", "gemini"]
Format = Literal["messages", "responses", "chat", "gemini", "count"]

_GEMINI = r"/v1(?:alpha|beta)?/models/\w[\w.-]*:"
PATHS: Mapping[Api, Mapping[str, Format]] = {
    "anthropic": {"/v1/messages": "messages", "/v1/messages/count_tokens": "count"},
    "openai": {
        "/v1/responses(/compact)?": "responses",
        "/v1/responses/input_tokens": "count",
        "/v1/chat/completions": "chat",
    },
    "gemini": {f"{_GEMINI}(streamG|g)enerateContent": "gemini", f"{_GEMINI}countTokens": "count"},
}
# The tools that the agent runs itself. Any other kind, a new one too, may run at the provider.
OWN_TOOLS = re.compile(
    r"function(_?declarations)?|custom|namespace|(local_)?shell|apply_patch|computer(_?use\w*)?"
    r"|(bash|text_editor|computer|memory)_\d+|tool_search\w*",
    re.IGNORECASE,
)
WEB_SETTINGS = (
    "mcp_servers",
    "web_search_options",
    "search_parameters",
    "enable_search",
    "plugins",
)
SEARCHING_MODEL = re.compile(r":online\b|-search\b|deep-research|(^|/)sonar\b")
LINK_KEYS = {"url", "image_url", "file_url", "fileUri", "file_uri"}
_LINK = re.compile(r"(?!data:)\s*[a-z][\w+.-]*:", re.IGNORECASE)
# Free-form: what a tool takes or gave, and a reply's schema. A provider fetches nothing in them.
OPAQUE = {
    *("args", "response", "arguments", "parameters", "parametersJsonSchema", "input_schema"),
    *("schema", "responseSchema", "responseJsonSchema", "metadata", "citations", "annotations"),
}


def format_of(api: Api, path: str) -> Format | None:
    return next((form for known, form in PATHS[api].items() if re.fullmatch(known, path)), None)


def offers_tools(body: Mapping[str, Any]) -> bool:
    return any(part.get("tools") for part in _objects(body))


def web_use(body: Mapping[str, Any]) -> str | None:
    """What in this request would make the provider search or fetch."""
    if setting := next(
        (name for name in WEB_SETTINGS if body.get(name) not in (None, [], False)), None
    ):
        return f"`{setting}`"
    if SEARCHING_MODEL.search(str(body.get("model"))):
        return f"the model {body['model']}"
    for part in _objects(body):
        tools = part.get("tools") or []
        for tool in tools if isinstance(tools, list) else [tools]:
            if kind := _providers_tool(tool):
                return f"the tool {kind}"
        for key in LINK_KEYS.intersection(part):
            if isinstance(link := part[key], str) and _LINK.match(link):
                return "a file given by its URL"
    return None


def _providers_tool(tool: object) -> str | None:
    if not isinstance(tool, dict):
        return None
    # Anthropic's own tools have a name and need no type. Gemini's have their kinds as keys.
    kinds = [tool["type"]] if tool.get("type") else [] if "name" in tool else list(tool)
    place = tool.get("environment")
    if isinstance(place, dict) and str(place.get("type")).startswith("container"):
        return "shell in the provider's container"
    return next((str(kind)[:60] for kind in kinds if not OWN_TOOLS.fullmatch(str(kind))), None)


def _objects(body: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    waiting: list[Any] = [body]
    while waiting:
        value = waiting.pop()
        if isinstance(value, list):
            waiting += value
        elif isinstance(value, dict):
            yield value
            if value.get("type") != "tool_use" or value is body:
                waiting += [v for k, v in value.items() if type(v) is not str and k not in OPAQUE]
