"""OpenAI's chat completions, which local model servers speak too."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Mapping
from typing import Any

from pytest_retort.agents.costs.prices import Tokens
from pytest_retort.agents.logs.events import Event, table, tables, text
from pytest_retort.testing.script import Fail
from pytest_retort.testing.wires import responses
from pytest_retort.testing.wires.protocol import Answer, Question, ToolUse, Wire, content_text

EARLY_ENDS: Mapping[str | None, str] = {"cut_off": "length", "refusal": "content_filter"}


class Chat(Wire):
    name = "chat"

    def environment(self, url: str, key: str) -> Mapping[str, str]:
        return {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": key}

    def serves(self, path: str) -> bool:
        return path.endswith("/chat/completions")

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
            message["tool_calls"] = [_call(call, call.arguments_text) for call in answer.calls]
        choice = {"index": 0, "message": message, "finish_reason": _finish_reason(answer)}
        usage = {"usage": _usage(answer.usage)} if answer.usage else {}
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
            chunks.append({"choices": [], "usage": _usage(answer.usage)})
        for chunk in chunks:
            yield f"data: {json.dumps({**heading, **chunk})}\n\n"
        yield "data: [DONE]\n\n"

    def error(self, failure: Fail) -> Event:
        return responses.WIRE.error(failure)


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
    return EARLY_ENDS.get(answer.ends, "tool_calls" if answer.calls else "stop")


def _call(call: ToolUse, arguments: str) -> Event:
    function = {"name": call.name, "arguments": arguments}
    return {"id": call.id, "type": "function", "function": function}


def _deltas(answer: Answer) -> Iterator[Event]:
    yield {"role": "assistant", "content": ""}
    if answer.text:
        yield {"content": answer.text}
    for index, call in enumerate(answer.calls):
        arguments = call.arguments_text
        half = len(arguments) // 2
        yield {"tool_calls": [{"index": index, **_call(call, arguments[:half])}]}
        yield {"tool_calls": [{"index": index, "function": {"arguments": arguments[half:]}}]}


def _usage(tokens: Tokens) -> Event:
    return {
        "prompt_tokens": tokens.context,
        "prompt_tokens_details": {
            "cached_tokens": tokens.cached,
            "cache_write_tokens": tokens.cache_write,
        },
        "completion_tokens": tokens.output,
        "completion_tokens_details": {"reasoning_tokens": tokens.output // 5},
        "total_tokens": tokens.context + tokens.output,
    }


WIRE = Chat()
