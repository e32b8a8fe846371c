"""OpenAI's Responses API and chat completions."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Mapping
from typing import Any

from pytest_retort.agents.costs.prices import Tokens
from pytest_retort.agents.logs.events import Event, table, tables, text
from pytest_retort.testing.apis.protocol import (
    Answer,
    ProviderApi,
    Question,
    ToolUse,
    content_text,
    typed_event,
)
from pytest_retort.testing.script import Fail

ERROR_CODES = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}
EARLY_ENDS = {"cut_off": "max_output_tokens", "refusal": "content_filter"}
CALLS = ("function_call", "custom_tool_call")
RESULTS = ("function_call_output", "custom_tool_call_output")

FINISH_REASONS: Mapping[str | None, str] = {"cut_off": "length", "refusal": "content_filter"}


def _refusal(status: int, kind: str, code: str, message: str) -> Fail:
    return Fail(status, message, error={"type": kind, "code": code})


REFUSALS = {
    "no_credit": _refusal(429, "insufficient_quota", "insufficient_quota", "Check your billing."),
    "spend_cap": _refusal(429, "insufficient_quota", "project_spend_limit_exceeded", "Capped."),
    "daily_quota": _refusal(429, "requests", "rate_limit_exceeded", "No more requests per day."),
    "model_denied": _refusal(403, "invalid_request_error", "model_not_found", "Not that model."),
    "policy": _refusal(200, "invalid_request_error", "misalignment_policy_violation", "Blocked."),
}


class _OpenAI(ProviderApi):
    refusals = REFUSALS

    def environment(self, url: str, key: str) -> Mapping[str, str]:
        return {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": key, "CODEX_API_KEY": key}

    def error(self, failure: Fail) -> Event:
        kind = "server_error" if failure.status >= 500 else "invalid_request_error"
        error = {"type": kind, "code": ERROR_CODES.get(failure.status), "message": failure.message}
        return {"error": error | dict(failure.error)}


class Responses(_OpenAI):
    name = "responses"
    route = r"/responses$"

    def question(self, path: str, body: Event) -> Question:
        items = tables(body.get("input"))
        said = [i for i in items if i.get("role") == "user" or i.get("type") == "agent_message"]
        tools = dict(tool for holder in (body, *items) for tool in _tools(holder))
        return Question(
            model=text(body.get("model")),
            effort=text(table(body.get("reasoning")).get("effort")) or None,
            stream=bool(body.get("stream")),
            tools=tuple(tools),
            freeform_tools=tuple(name for name, kind in tools.items() if kind == "custom"),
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
            "usage": _usage(answer.usage, "input", "output") if answer.usage else None,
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

    def streamed_error(self, failure: Fail) -> str:
        response = {"id": "resp_failed", "status": "failed", **self.error(failure)}
        return typed_event("response.failed", sequence_number=0, response=response)


def _said(item: Event) -> str:
    content = item.get("content")
    # Codex hands a subagent its task in a part that the real API would have encrypted.
    return content_text(content) + "".join(
        text(part.get("encrypted_content")) for part in tables(content)
    )


def _tools(holder: Event) -> Iterator[tuple[str, str]]:
    """The name and the type of each."""
    for tool in tables(holder.get("tools")):
        kind = text(tool.get("type"))
        name = text(tool.get("name")) or kind
        if kind != "namespace":
            yield name, kind
        else:
            prefix = "" if name == "functions" else f"{name}."
            yield from ((prefix + inner, kind) for inner, kind in _tools(tool))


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


class Chat(_OpenAI):
    """Local model servers speak it too."""

    name = "chat"
    route = r"/chat/completions$"

    def question(self, path: str, body: Event) -> Question:
        messages = tables(body.get("messages"))
        calls = [call for message in messages for call in tables(message.get("tool_calls"))]
        functions = [table(tool.get("function")) for tool in tables(body.get("tools"))]
        effort = text(body.get("reasoning_effort")) or text(
            table(body.get("reasoning")).get("effort")
        )
        return Question(
            model=text(body.get("model")),
            effort=effort or None,
            stream=bool(body.get("stream")),
            tools=tuple(text(function.get("name")) for function in functions),
            prompt="\n".join(_contents(messages, "user")),
            call_ids=tuple(text(call.get("id")) for call in calls),
            tool_results=_contents(messages, "tool"),
        )

    def whole(self, answer: Answer, body: Event) -> dict[str, Any]:
        message: dict[str, Any] = {"role": "assistant", "content": answer.text or None}
        if answer.calls:
            message["tool_calls"] = [_chat_call(call, call.arguments_text) for call in answer.calls]
        choice = {"index": 0, "message": message, "finish_reason": _finish_reason(answer)}
        usage = {"usage": _usage(answer.usage, "prompt", "completion")} if answer.usage else {}
        return {**_heading(answer, "chat.completion"), "choices": [choice], **usage}

    def stream(self, answer: Answer, body: Event) -> Iterator[str]:
        heading = _heading(answer, "chat.completion.chunk")
        choices: list[Event] = [
            {"delta": delta, "finish_reason": None} for delta in _deltas(answer)
        ]
        choices.append({"delta": {}, "finish_reason": _finish_reason(answer)})
        chunks: list[Event] = [{"choices": [{"index": 0, **choice}]} for choice in choices]
        # As in the real API, a stream has no usage unless it was asked for.
        if answer.usage and table(body.get("stream_options")).get("include_usage"):
            chunks.append({"choices": [], "usage": _usage(answer.usage, "prompt", "completion")})
        for chunk in chunks:
            yield f"data: {json.dumps({**heading, **chunk})}\n\n"
        yield "data: [DONE]\n\n"


def _contents(messages: list[Event], role: str) -> tuple[str, ...]:
    return tuple(content_text(m.get("content")) for m in messages if m.get("role") == role)


def _heading(answer: Answer, kind: str) -> Event:
    return {
        "id": f"chatcmpl-{answer.id}",
        "object": kind,
        "created": int(time.time()),
        "model": answer.model,
    }


def _finish_reason(answer: Answer) -> str:
    return FINISH_REASONS.get(answer.ends, "tool_calls" if answer.calls else "stop")


def _chat_call(call: ToolUse, arguments: str) -> Event:
    function = {"name": call.name, "arguments": arguments}
    return {"id": call.id, "type": "function", "function": function}


def _deltas(answer: Answer) -> Iterator[Event]:
    yield {"role": "assistant", "content": ""}
    if answer.text:
        yield {"content": answer.text}
    for index, call in enumerate(answer.calls):
        arguments = call.arguments_text
        half = len(arguments) // 2
        yield {"tool_calls": [{"index": index, **_chat_call(call, arguments[:half])}]}
        yield {"tool_calls": [{"index": index, "function": {"arguments": arguments[half:]}}]}


def _usage(tokens: Tokens, input: str, output: str) -> Event:
    return {
        f"{input}_tokens": tokens.context,
        f"{input}_tokens_details": {
            "cached_tokens": tokens.cached,
            "cache_write_tokens": tokens.cache_write,
        },
        f"{output}_tokens": tokens.output,
        f"{output}_tokens_details": {"reasoning_tokens": tokens.output // 5},
        "total_tokens": tokens.context + tokens.output,
    }
