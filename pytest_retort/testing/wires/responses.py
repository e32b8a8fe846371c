"""OpenAI's Responses API."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from typing import Any

from pytest_retort.agents.costs.prices import Tokens
from pytest_retort.agents.logs.events import Event, table, tables, text
from pytest_retort.testing.script import Fail
from pytest_retort.testing.wires.protocol import (
    Answer,
    Question,
    ToolUse,
    Wire,
    content_text,
    typed_event,
)

ERROR_CODES = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}
EARLY_ENDS = {"cut_off": "max_output_tokens", "refusal": "content_filter"}
CALLS = ("function_call", "custom_tool_call")
RESULTS = ("function_call_output", "custom_tool_call_output")


class Responses(Wire):
    name = "responses"

    def environment(self, url: str, key: str) -> Mapping[str, str]:
        return {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": key, "CODEX_API_KEY": key}

    def serves(self, path: str) -> bool:
        return path.endswith("/responses")

    def question(self, path: str, body: Event) -> Question:
        items = tables(body.get("input"))
        said = [i for i in items if i.get("role") == "user" or i.get("type") == "agent_message"]
        return Question(
            model=text(body.get("model")),
            effort=text(table(body.get("reasoning")).get("effort")) or None,
            stream=bool(body.get("stream")),
            tools=tuple(name for holder in (body, *items) for name in _tool_names(holder)),
            prompt=text(body.get("input")) or "\n".join(map(_said, said)),
            call_ids=tuple(text(i.get("call_id")) for i in items if i.get("type") in CALLS),
            tool_results=tuple(
                content_text(item.get("output")) for item in items if item.get("type") in RESULTS
            ),
        )

    def whole(self, answer: Answer, body: Event) -> dict[str, Any]:
        output = [_message(answer)] if answer.text else []
        return {
            "id": f"resp_{answer.id}",
            "object": "response",
            "created_at": int(time.time()),
            "model": answer.model,
            "status": "incomplete" if answer.ends else "completed",
            "incomplete_details": {"reason": EARLY_ENDS[answer.ends]} if answer.ends else None,
            "output": [*output, *map(_call, answer.calls)],
            "usage": _usage(answer.usage) if answer.usage else None,
        }

    def stream(self, answer: Answer, body: Event) -> Iterator[str]:
        response = self.whole(answer, body)
        opening: Event = {**response, "status": "in_progress", "output": [], "usage": None}
        events: list[tuple[str, Event]] = [("created", {"response": opening})]
        for index, item in enumerate(response["output"]):
            events += [(kind, {"output_index": index, **data}) for kind, data in _item_events(item)]
        events.append((response["status"], {"response": response}))
        for number, (kind, data) in enumerate(events):
            yield typed_event(f"response.{kind}", sequence_number=number, **data)

    def error(self, failure: Fail) -> Event:
        kind = "server_error" if failure.status >= 500 else "invalid_request_error"
        error = {"type": kind, "code": ERROR_CODES.get(failure.status), "message": failure.message}
        return {"error": error | dict(failure.error)}


def _said(item: Event) -> str:
    content = item.get("content")
    # Codex hands a subagent its task in a part that the real API would have encrypted.
    return content_text(content) + "".join(
        text(part.get("encrypted_content")) for part in tables(content)
    )


def _tool_names(holder: Event) -> Iterator[str]:
    for tool in tables(holder.get("tools")):
        name = text(tool.get("name")) or text(tool.get("type"))
        if tool.get("type") != "namespace":
            yield name
        else:
            prefix = "" if name == "functions" else f"{name}."
            yield from (prefix + inner for inner in _tool_names(tool))


def _message(answer: Answer) -> dict[str, Any]:
    return {
        "type": "message",
        "id": f"msg_{answer.id}",
        "role": "assistant",
        "status": "completed",
        "content": [{"type": "output_text", "text": answer.text, "annotations": []}],
    }


def _call(call: ToolUse) -> dict[str, Any]:
    namespace, _, name = call.name.rpartition(".")
    item = {"call_id": call.id, "name": name, "status": "completed"}
    if namespace:
        item["namespace"] = namespace
    if call.freeform:
        return {"type": "custom_tool_call", "id": f"ctc_{call.id}", "input": call.arguments, **item}
    return {
        "type": "function_call",
        "id": f"fc_{call.id}",
        "arguments": call.arguments_text,
        **item,
    }


def _item_events(item: dict[str, Any]) -> Iterator[tuple[str, Event]]:
    place = {"item_id": item["id"]}
    if item["type"] == "message":
        part = item["content"][0]
        yield "output_item.added", {"item": {**item, "content": []}}
        yield "content_part.added", {**place, "content_index": 0, "part": {**part, "text": ""}}
        yield "output_text.delta", {**place, "content_index": 0, "delta": part["text"]}
    elif item["type"] == "function_call":
        yield "output_item.added", {"item": {**item, "arguments": ""}}
        yield "function_call_arguments.delta", {**place, "delta": item["arguments"]}
    else:
        yield "output_item.added", {"item": {**item, "input": ""}}
    yield "output_item.done", {"item": item}


def _usage(tokens: Tokens) -> Event:
    return {
        "input_tokens": tokens.context,
        "input_tokens_details": {
            "cached_tokens": tokens.cached,
            "cache_write_tokens": tokens.cache_write,
        },
        "output_tokens": tokens.output,
        "output_tokens_details": {"reasoning_tokens": tokens.output // 5},
        "total_tokens": tokens.context + tokens.output,
    }


WIRE = Responses()
