"""The `anthropic` agent: our own loop on Anthropic's Messages API."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pytest_retort.agents.claude_code import HAS_FAST_MODE, KEYS, ClaudeCode
from pytest_retort.agents.costs.models import FAST, canonical_model, is_fast, without_fast
from pytest_retort.agents.costs.tokens import updated_tokens
from pytest_retort.agents.driving.settings import Options, refuse_sampling
from pytest_retort.agents.logs.events import Event, count, table, text
from pytest_retort.agents.protocol import Agent
from pytest_retort.agents.sdk.agent import SdkAgent
from pytest_retort.agents.sdk.client import Client
from pytest_retort.agents.sdk.conversation import (
    Conversation,
    End,
    Reply,
    RequestedCall,
    ToolResult,
)
from pytest_retort.errors import SettingRefused
from pytest_retort.values.cell import Cell

SAMPLING = ("temperature", "top_p", "top_k")
TAKES_SAMPLING = r"claude-(3|\w+-4(-[0-6])?$)"

CACHE = {"cache_control": {"type": "ephemeral"}}
FAST_MODE_BETA = "fast-mode-2026-02-01"
BEFORE_ADAPTIVE_THINKING = r"claude-(3|\w+-4(-[0-5])?$)"
OUTPUT_TOKENS, OUTPUT_TOKENS_WHEN_THINKING = 32_000, 64_000  # the API demands a cap
ENDS: Mapping[str, End] = {
    "max_tokens": "cut_off",
    "refusal": "refusal",
    "model_context_window_exceeded": "context_full",
}


class Anthropic(SdkAgent):
    name = "anthropic"
    provider = "anthropic"
    key_variables = KEYS
    url_variable = "ANTHROPIC_BASE_URL"
    efforts = ClaudeCode.efforts

    def client(self, url: str | None, keys: Mapping[str, str], *, direct: bool) -> Client:
        import anthropic

        api_key, auth_token = map(keys.get, KEYS)
        make = anthropic.AsyncAnthropic
        return Client(
            anthropic, make, direct=direct, base_url=url, api_key=api_key, auth_token=auth_token
        )

    def api(self, cell: Cell) -> type[Conversation]:
        return Messages

    def honoured_efforts(self, cell: Cell) -> tuple[str, ...] | None:
        cli = ClaudeCode()
        return cli.honoured_efforts(cell) if cli.claims(cell.model or "") else None

    def check(self, cell: Cell, options: Options) -> None:
        model = canonical_model(options.model)
        if options.model.endswith("]"):
            raise SettingRefused(
                "model", f"Only Claude Code knows {options.model}.", cure=f"Use {model}."
            )
        if is_fast(model) and not re.match(HAS_FAST_MODE, model):
            raise SettingRefused(
                "model", f"{without_fast(model)} has no fast mode.", cure="Drop -fast."
            )
        refuse_sampling(options, SAMPLING, "Anthropic's API")
        if model.startswith("claude-"):
            _check_claudes_sampling(model, options)


def _check_claudes_sampling(model: str, options: Options) -> None:
    if not re.match(TAKES_SAMPLING, model):
        refuse_sampling(options, (), model)
    if thinks(options):
        refuse_sampling(options, (), f"With an effort {model} thinks, and then it")
    if "temperature" in options.sampling:
        refuse_sampling(options, ("temperature", "top_k"), f"Beside a temperature, {model}")
    if options.sampling.get("temperature", 0) > 1:
        raise SettingRefused(
            "sampling.temperature", f"{model} takes no temperature above 1.", cure="Lower it."
        )


def thinks(options: Options) -> bool:
    """Some models that take an effort think only when they are asked to."""
    model = without_fast(canonical_model(options.model))
    adaptive = model.startswith("claude-") and not re.match(BEFORE_ADAPTIVE_THINKING, model)
    return adaptive and options.effort is not None


class Messages(Conversation):
    name = "messages"
    path = "/v1/messages"

    def headers(self) -> Mapping[str, str]:
        return {"anthropic-beta": FAST_MODE_BETA} if is_fast(self.options.model) else {}

    def say(self, message: str) -> None:
        self._append("user", [{"type": "text", "text": message}])

    def request(self) -> dict[str, Any]:
        options = self.options
        cache = CACHE if self.tools else {}  # with no tools there is no next turn to read it
        *earlier, last = self.history
        *blocks, newest = last["content"]
        usual_cap = OUTPUT_TOKENS_WHEN_THINKING if thinks(options) else OUTPUT_TOKENS
        tools = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in self.tools
        ]
        return {
            "model": without_fast(options.model),
            "stream": True,
            "max_tokens": options.max_output_tokens or usual_cap,
            "system": [{"type": "text", "text": self.system, **cache}],
            "messages": [*earlier, {**last, "content": [*blocks, newest | cache]}],
            "tools": tools or None,
            "output_config": {"effort": options.effort} if options.effort else None,
            "thinking": {"type": "adaptive"} if thinks(options) else None,
            "speed": "fast" if is_fast(options.model) else None,
            **options.sampling,
        }

    def read(self, event: Event, reply: Reply) -> None:
        index, delta = count(event.get("index")), table(event.get("delta"))
        match event.get("type"):
            case "message_start":
                self._start(table(event.get("message")), reply)
            case "content_block_start":
                reply.parts[index] = dict(table(event.get("content_block")))
            case "content_block_delta" if index in reply.parts:
                block = reply.parts[index]
                for key in delta.keys() & {"text", "thinking", "signature", "partial_json"}:
                    block[key] = text(block.get(key)) + text(delta[key])
            case "message_delta":
                reply.tokens = updated_tokens(reply.tokens, table(event.get("usage")))
                if delta.get("stop_reason") and reply.end is None:
                    _finish(reply, ENDS.get(text(delta["stop_reason"]), "done"))

    def add(self, reply: Reply, results: Sequence[ToolResult]) -> None:
        self._append("assistant", list(filter(_can_be_repeated, reply.parts.values())))
        answers = [
            {
                "type": "tool_result",
                "tool_use_id": call.id,
                "content": result.output,
                "is_error": result.failed,
            }
            for call, result in zip(reply.calls, results, strict=True)
        ]
        self._append("user", answers)

    def _start(self, message: Event, reply: Reply) -> None:
        usage = table(message.get("usage"))
        reply.model = text(message.get("model")) or without_fast(self.options.model)
        reply.tokens = updated_tokens(None, usage)
        if usage.get("speed") == "fast":
            reply.model += FAST

    def _append(self, role: str, blocks: list[Any]) -> None:
        if blocks:
            self.history.append({"role": role, "content": blocks})


def _finish(reply: Reply, end: End) -> None:
    for block in reply.parts.values():
        if block.get("type") == "text":
            reply.text += text(block.get("text"))
        elif block.get("type") == "tool_use":
            written = text(block.pop("partial_json", ""))
            call = RequestedCall(
                id=text(block.get("id")), name=text(block.get("name")), text=written
            )
            block["input"] = call.arguments or {}
            reply.calls.append(call)
    reply.end = end


def _can_be_repeated(block: Event) -> bool:
    """The API refuses an empty text, and thinking that was cut off before its signature."""
    needed = {"text": "text", "thinking": "signature"}.get(text(block.get("type")))
    return needed is None or bool(text(block.get(needed)).strip())


def pytest_retort_agents() -> list[Agent]:
    return [Anthropic()]
