"""Anthropic's Messages API."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from pytest_retort.agents.logs.events import Event, parse, table, tables, text
from pytest_retort.testing.apis.protocol import (
    Answer,
    ProviderApi,
    Question,
    content_text,
    typed_event,
)
from pytest_retort.testing.script import Fail

EARLY_ENDS: Mapping[str | None, str] = {"cut_off": "max_tokens", "refusal": "refusal"}
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
REFUSALS = {
    "no_credit": Fail(400, "Your credit balance is too low to access the API."),
    "spend_cap": Fail(400, "You have reached your specified API usage limits."),
    "daily_quota": Fail(429, "This would exceed the model's limit of tokens per day."),
    "model_denied": Fail(403, "Your organization does not have access to this model."),
    "policy": Fail(400, "Output blocked by content filtering policy"),
}


class Messages(ProviderApi):
    name = "anthropic"
    route = r"/messages$"
    refusals = REFUSALS

    def environment(self, url: str, key: str) -> Mapping[str, str]:
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": key}

    def question(self, path: str, body: Event) -> Question:
        messages = tables(body.get("messages"))
        blocks = [block for message in messages for block in tables(message.get("content"))]
        said = [message.get("content") for message in messages if message.get("role") == "user"]
        results = [block for block in blocks if block.get("type") == "tool_result"]
        return Question(
            model=text(body.get("model")),
            effort=text(table(body.get("output_config")).get("effort")) or None,
            stream=bool(body.get("stream")),
            tools=tuple(text(tool.get("name")) for tool in tables(body.get("tools"))),
            prompt="\n".join(map(content_text, said)),
            call_ids=tuple(text(b.get("id")) for b in blocks if b.get("type") == "tool_use"),
            tool_results=tuple(content_text(block.get("content")) for block in results),
        )

    def whole(self, answer: Answer, body: Event) -> dict[str, Any]:
        content: list[Event] = [{"type": "text", "text": answer.text}] if answer.text else []
        content += [
            {"type": "tool_use", "id": c.id, "name": c.name, "input": parse(c.arguments_text)}
            for c in answer.calls
        ]
        return {
            "id": f"msg_{answer.id}",
            "type": "message",
            "role": "assistant",
            "model": answer.model,
            "content": content,
            "stop_reason": EARLY_ENDS.get(answer.ends, "tool_use" if answer.calls else "end_turn"),
            "stop_sequence": None,
            "usage": _usage(answer, body),
        }

    def stream(self, answer: Answer, body: Event) -> Iterator[str]:
        message = self.whole(answer, body)
        usage = message["usage"]
        # As in the real API, the true output count comes only at the end.
        opening = {**usage, "output_tokens": 1} if usage else {}
        start: Event = {**message, "content": [], "stop_reason": None, "usage": opening}
        yield typed_event("message_start", message=start)
        arguments = {call.id: call.arguments_text for call in answer.calls}
        for index, block in enumerate(message["content"]):
            if block["type"] == "text":
                empty: Event = {"text": ""}
                delta = {"type": "text_delta", "text": block["text"]}
            else:
                empty = {"input": {}}
                delta = {"type": "input_json_delta", "partial_json": arguments[block["id"]]}
            yield typed_event("content_block_start", index=index, content_block=block | empty)
            yield typed_event("content_block_delta", index=index, delta=delta)
            yield typed_event("content_block_stop", index=index)
        yield typed_event(
            "message_delta",
            delta={"stop_reason": message["stop_reason"], "stop_sequence": None},
            usage={"output_tokens": usage["output_tokens"]} if usage else {},
        )
        yield typed_event("message_stop")

    def error(self, failure: Fail) -> Event:
        kind = ERROR_TYPES.get(failure.status, "api_error")
        error = {"type": kind, "message": failure.message, **failure.error}
        return {"type": "error", "error": error}

    def streamed_error(self, failure: Fail) -> str:
        return typed_event("error", error=self.error(failure)["error"])


def _usage(answer: Answer, body: Event) -> dict[str, Any]:
    tokens = answer.usage
    if tokens is None:
        return {}
    return {
        "input_tokens": tokens.input,
        "cache_read_input_tokens": tokens.cached,
        "cache_creation_input_tokens": tokens.cache_write,
        "cache_creation": {
            "ephemeral_5m_input_tokens": tokens.cache_write - tokens.hour_writes,
            "ephemeral_1h_input_tokens": tokens.hour_writes,
        },
        "output_tokens": tokens.output,
        "speed": body.get("speed", "standard"),
    }
