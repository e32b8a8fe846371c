"""The `openai` agent: our own loop on OpenAI's API, or on any server that imitates it."""

from __future__ import annotations

import json
import re
import uuid
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from pytest_retort.agents.codex import LEVELS, Codex
from pytest_retort.agents.costs.models import canonical_model
from pytest_retort.agents.costs.tokens import openai_tokens
from pytest_retort.agents.driving.settings import Options, refuse_sampling
from pytest_retort.agents.logs.events import Event, table, tables, text, whole
from pytest_retort.agents.protocol import Agent
from pytest_retort.agents.sdk.agent import SdkAgent
from pytest_retort.agents.sdk.client import Client, request_failure
from pytest_retort.agents.sdk.conversation import (
    Conversation,
    End,
    Reply,
    RequestedCall,
    ToolResult,
)
from pytest_retort.errors import SettingRefused
from pytest_retort.values.cell import Cell

KEY = "OPENAI_API_KEY"
RESPONSES_SAMPLING = ("temperature", "top_p")
STANDARD_SAMPLING = (*RESPONSES_SAMPLING, "presence_penalty", "frequency_penalty", "seed")
WITHOUT_REASONING = r"gpt-[34]"
OPENAI_ITSELF = r"https://([\w-]+\.)?api\.openai\.com(/|$)"
OLLAMA = r"https?://[^/]*:11434(/|$)"

ENDS: Mapping[str, End] = {"length": "cut_off", "content_filter": "refusal"}
THOUGHTS = ("reasoning_content", "reasoning")  # each server has its name, and wants it back


class OpenAI(SdkAgent):
    name = "openai"
    provider = "openai"
    options = SdkAgent.options | {"api"}
    key_variables = (KEY,)
    url_variable = "OPENAI_BASE_URL"
    efforts = ("none", "minimal", *LEVELS)

    def client(self, url: str | None, keys: Mapping[str, str], *, direct: bool) -> Client:
        import openai

        return Client(openai, openai.AsyncOpenAI, direct=direct, base_url=url, api_key=keys[KEY])

    def api(self, cell: Cell) -> type[Conversation]:
        url = cell.profile.base_url
        usual = Chat if url and not re.match(OPENAI_ITSELF, url) else Responses
        name = str(cell.profile.options.get("api", usual.name))
        apis: dict[str, type[Conversation]] = {"responses": Responses, "chat": Chat}
        if name.lower() not in apis:
            raise SettingRefused(
                "api", f"There is no API {name!r}.", cure=f"Use one of: {', '.join(apis)}."
            )
        return apis[name.lower()]

    def honoured_efforts(self, cell: Cell) -> tuple[str, ...] | None:
        model = canonical_model(cell.model or "")
        if reasons(model):
            return Codex().honoured_efforts(cell)
        return () if re.match(WITHOUT_REASONING, model) else None

    def check(self, cell: Cell, options: Options) -> None:
        model = canonical_model(options.model)
        if self.api(cell) is Responses:
            refuse_sampling(options, RESPONSES_SAMPLING, "The Responses API")
        if reasons(model) and options.effort != "none":
            refuse_sampling(options, (), f"{model} reasons, and so it")
        if reasons(model) or re.match(WITHOUT_REASONING, model):
            refuse_sampling(options, STANDARD_SAMPLING, model)
        if re.match(OLLAMA, cell.profile.base_url or ""):
            refuse_sampling(options, STANDARD_SAMPLING, "Over this API, Ollama")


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
                _finish_response(table(event.get("response")), reply)
            case "error":
                raise request_failure(event)

    def add(self, reply: Reply, results: Sequence[ToolResult]) -> None:
        items = list(reply.parts.values())
        while items and items[-1].get("type") == "reasoning":  # refused if nothing follows it
            items.pop()
        self.history += items
        self.history += [
            {"type": "function_call_output", "call_id": call.id, "output": result.output}
            for call, result in zip(reply.calls, results, strict=True)
        ]


def _finish_response(response: Event, reply: Reply) -> None:
    usage = table(response.get("usage"))
    reply.model = text(response.get("model"))
    reply.tokens = openai_tokens(usage, "input_tokens", "output_tokens")
    if response.get("status") == "failed":
        raise request_failure(table(response.get("error")))
    if output := tables(response.get("output")):
        reply.parts = dict(enumerate(map(dict, output)))
    content = []
    for item in reply.parts.values():
        if item.get("type") == "message":
            content += tables(item.get("content"))
        elif item.get("type") == "function_call":
            written = text(item.get("arguments"))
            call = RequestedCall(
                id=text(item.get("call_id")), name=text(item.get("name")), text=written
            )
            item["arguments"] = call.text_to_repeat
            reply.calls.append(call)
    reply.text = "\n".join(text(part.get("text") or part.get("refusal")) for part in content)
    reply.end = _end(response, content)


def _end(response: Event, content: Sequence[Event]) -> End:
    reason = table(response.get("incomplete_details")).get("reason")
    if reason == "content_filter" or any(part.get("type") == "refusal" for part in content):
        return "refusal"
    return "cut_off" if response.get("status") == "incomplete" else "done"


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
            reply.tokens = openai_tokens(usage, "prompt_tokens", "completion_tokens")
        for choice in tables(event.get("choices"))[:1]:
            _take_delta(table(choice.get("delta")), reply)
            if reason := text(choice.get("finish_reason")):
                _finish_chat(reason, reply)

    def add(self, reply: Reply, results: Sequence[ToolResult]) -> None:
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


def _take_delta(delta: Event, reply: Reply) -> None:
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


def _call_for(part: Event, reply: Reply) -> RequestedCall:
    """Some servers give every call the index 0, and some give none an id."""
    by_index = reply.parts.setdefault("calls", {})
    index, call_id = str(whole(part.get("index"))), text(part.get("id"))
    call: RequestedCall | None = by_index.get(index)
    if call is None or call_id not in ("", call.id):
        call = by_index[index] = RequestedCall(id=call_id or f"call_{uuid.uuid4().hex[:12]}")
        reply.calls.append(call)
    return call


def _finish_chat(reason: str, reply: Reply) -> None:
    if reason in ("error", "abort"):
        raise request_failure({"message": f"the reply ended with finish_reason {reason}"})
    reply.end = "refusal" if "refusal" in reply.parts else ENDS.get(reason, "done")


def pytest_retort_agents() -> list[Agent]:
    return [OpenAI()]
