"""OpenAI's Responses API. Nothing is stored there, so each request repeats the history."""

from __future__ import annotations

import re
import uuid
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from pytest_retort.agents.costs.models import canonical_model
from pytest_retort.agents.logs.events import Event, table, tables, text
from pytest_retort.agents.sdk.client import trouble_in
from pytest_retort.agents.sdk.conversation import (
    Call,
    Conversation,
    End,
    Reply,
    Result,
    openai_tokens,
)


def reasons(model: str) -> bool:
    """Whether this is one of OpenAI's hosted reasoning models."""
    return bool(re.match(r"gpt-[5-9]|codex-|o\d", canonical_model(model)))


class Responses(Conversation):
    name = "responses"
    path = "/responses"

    @cached_property
    def _cache_key(self) -> str:
        return uuid.uuid4().hex

    def request(self) -> dict[str, Any]:
        options = self.options
        tools = [{"type": "function", **vars(tool), "strict": False} for tool in self.tools]
        return {
            "model": options.model,
            "stream": True,
            "store": False,
            "instructions": self.system,
            "input": self.history,
            "tools": tools or None,
            "include": ["reasoning.encrypted_content"] if reasons(options.model) else None,
            "reasoning": {"effort": options.effort} if options.effort else None,
            "max_output_tokens": options.max_output_tokens,
            "prompt_cache_key": self._cache_key,
            **options.sampling,
        }

    def read(self, event: Event, reply: Reply) -> None:
        match event.get("type"):
            case "response.output_item.done":
                reply.parts[len(reply.parts)] = dict(table(event.get("item")))
            case "response.completed" | "response.incomplete" | "response.failed":
                _finish(table(event.get("response")), reply)
            case "error":
                raise trouble_in(event)

    def add(self, reply: Reply, results: Sequence[Result]) -> None:
        items = list(reply.parts.values())
        while items and items[-1].get("type") == "reasoning":  # refused if nothing follows it
            items.pop()
        self.history += items
        self.history += [
            {"type": "function_call_output", "call_id": call.id, "output": result.output}
            for call, result in zip(reply.calls, results, strict=True)
        ]


def _finish(response: Event, reply: Reply) -> None:
    usage = table(response.get("usage"))
    reply.model = text(response.get("model"))
    reply.tokens = openai_tokens(usage, input="input_tokens", output="output_tokens")
    if response.get("status") == "failed":
        raise trouble_in(table(response.get("error")))
    if output := tables(response.get("output")):
        reply.parts = dict(enumerate(map(dict, output)))
    content = []
    for item in reply.parts.values():
        if item.get("type") == "message":
            content += tables(item.get("content"))
        elif item.get("type") == "function_call":
            written = text(item.get("arguments"))
            call = Call(id=text(item.get("call_id")), name=text(item.get("name")), text=written)
            item["arguments"] = call.text_to_repeat
            reply.calls.append(call)
    reply.text = "\n".join(text(part.get("text") or part.get("refusal")) for part in content)
    reply.end = _end(response, content)


def _end(response: Event, content: Sequence[Event]) -> End:
    reason = table(response.get("incomplete_details")).get("reason")
    if reason == "content_filter" or any(part.get("type") == "refusal" for part in content):
        return "refusal"
    return "cut_off" if response.get("status") == "incomplete" else "done"
