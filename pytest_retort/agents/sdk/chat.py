"""Chat completions, as OpenAI, llama.cpp, Ollama, oMLX and vLLM speak them."""

from __future__ import annotations

import json
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from pytest_retort.agents.logs.events import Event, table, tables, text, whole
from pytest_retort.agents.sdk.client import trouble_in
from pytest_retort.agents.sdk.conversation import (
    Call,
    Conversation,
    End,
    Reply,
    Result,
    openai_tokens,
)
from pytest_retort.agents.sdk.responses import reasons

ENDS: Mapping[str, End] = {"length": "cut_off", "content_filter": "refusal"}
THOUGHTS = ("reasoning_content", "reasoning")  # each server has its name, and wants it back


class Chat(Conversation):
    name = "chat"
    path = "/chat/completions"

    def request(self) -> dict[str, Any]:
        options = self.options
        cap = "max_completion_tokens" if reasons(options.model) else "max_tokens"
        return {
            "model": options.model,
            "stream": True,
            "stream_options": {"include_usage": True},
            "messages": [{"role": "system", "content": self.system}, *self.history],
            "tools": [{"type": "function", "function": vars(tool)} for tool in self.tools] or None,
            "reasoning_effort": options.effort,
            cap: options.max_output_tokens,
            "repeat_penalty": options.sampling.get("repetition_penalty"),  # llama.cpp's name
            **options.sampling,
        }

    def read(self, event: Event, reply: Reply) -> None:
        reply.model = text(event.get("model")) or reply.model
        if usage := table(event.get("usage")):
            reply.tokens = openai_tokens(usage, input="prompt_tokens", output="completion_tokens")
        for choice in tables(event.get("choices"))[:1]:
            _take(table(choice.get("delta")), reply)
            if reason := text(choice.get("finish_reason")):
                _finish(reason, reply)

    def add(self, reply: Reply, results: Sequence[Result]) -> None:
        message = {"role": "assistant", "content": reply.text, **reply.parts.get("thoughts", {})}
        if reply.calls:
            message["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": call.text_to_repeat},
                }
                for call in reply.calls
            ]
        self.history.append(message)
        self.history += [
            {"role": "tool", "tool_call_id": call.id, "content": result.output}
            for call, result in zip(reply.calls, results, strict=True)
        ]


def _take(delta: Event, reply: Reply) -> None:
    reply.text += text(delta.get("content"))
    if refusal := text(delta.get("refusal")):
        reply.text += refusal
        reply.parts["refusal"] = {}
    for key in THOUGHTS:
        if piece := text(delta.get(key)):
            thoughts = reply.parts.setdefault("thoughts", {})
            thoughts[key] = thoughts.get(key, "") + piece
    for part in tables(delta.get("tool_calls")):
        call, function = _call_for(part, reply), table(part.get("function"))
        written = function.get("arguments")
        call.name = call.name or text(function.get("name"))
        call.text += json.dumps(written) if isinstance(written, dict) else text(written)


def _call_for(part: Event, reply: Reply) -> Call:
    """Some servers give every call the index 0, and some give none an id."""
    by_index = reply.parts.setdefault("calls", {})
    index, call_id = str(whole(part.get("index"))), text(part.get("id"))
    call: Call | None = by_index.get(index)
    if call is None or call_id not in ("", call.id):
        call = by_index[index] = Call(id=call_id or f"call_{uuid.uuid4().hex[:12]}")
        reply.calls.append(call)
    return call


def _finish(reason: str, reply: Reply) -> None:
    if reason in ("error", "abort"):
        raise trouble_in({"message": f"the reply ended with finish_reason {reason}"})
    reply.end = "refusal" if "refusal" in reply.parts else ENDS.get(reason, "done")
