"""Reads the output of `omp --mode json`, with the lines that we add to it.

Those come from our extension, and from its session files, which alone have the subagents.
"""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Mapping
from pathlib import Path

from pytest_retort.agents.costs.prices import Tokens
from pytest_retort.agents.logs.errors import ProviderError, provider_error
from pytest_retort.agents.logs.events import Event, amount, count, parse, table, tables, text, whole
from pytest_retort.agents.logs.files import FileTail
from pytest_retort.agents.logs.reader import CONTEXT_FULL, INTERRUPTED, LogReader, refusal
from pytest_retort.agents.logs.steps import ToolKinds
from pytest_retort.values.attempt import Price, Stop

TOOLS = ToolKinds(
    shell={"bash": "command"},
    read={"read": "path"},
    search={"grep": "pattern", "glob": "path"},
    write={"write": "path"},
    edit={"edit": "path", "ast_edit": "path"},
    subagent={"task": "context"},
)
DEVICE = "xd://"  # the model calls an MCP tool, and some others, by writing to such a path
# Bits of a message's `errorId`.
CONTEXT_OVERFLOW = 0x80_0000
MODELS_OWN_DOING = 0x1_0000 | 0x20_0000 | 0x8000  # a thinking loop, a malformed call, a refusal
_DENIAL = re.compile(r'Tool "\S+" is blocked by (tool|user) policy|Tool call denied by user')
# A line for each token, and each message three more times.
_REPEATS = re.compile(
    rb'^\{"type":"(message_update|message_start|turn_end|tool_\w+_update)".*\n', re.MULTILINE
)


class OmpLog(LogReader):
    def __init__(self, model: str | None = None, prices: Mapping[str, Price] | None = None):
        super().__init__(model, prices)
        self._answered_by = ""  # as the last response said; subagents run while the agent waits
        self._numbers = itertools.count()
        self._compacted = self._delegated = self._has_subagents = False

    @classmethod
    def recognises(cls, event: Event) -> bool:
        return event.get("type") == "session" and "cwd" in event

    def for_the_log(self, block: bytes) -> bytes:
        return _REPEATS.sub(b"", block)

    def read(self, event: Event) -> None:
        match event.get("type"):
            case "message_end" | "message":
                self._message(table(event.get("message")), text(event.get("subagent")) or None)
            case "model_usage":
                self._record(event)
            case "compaction" | "auto_compaction_start":
                self._compacted = True  # it does not count the request for the summary
            case "retort.response":
                self._answered_by = text(event.get("model")) or self._answered_by
                self.read_response(event)
            case "omp.refused":
                self.fatal = refusal(event)
            case "agent_start" | "auto_retry_start" | "agent_end":
                self.done = event["type"] == "agent_end" and event.get("isTerminal") is not False
        lacks_subagents = self._delegated and not self._has_subagents
        self.ledger.complete = self.done and not self._compacted and not lacks_subagents

    def _message(self, message: Event, subagent: str | None) -> None:
        parts = tables(message.get("content"))
        said = "\n".join(text(part.get("text")) for part in parts if part.get("type") == "text")
        self._has_subagents |= bool(subagent)
        if message.get("role") == "toolResult":
            self.steps.answer(
                text(message.get("toolCallId")),
                said,
                failed=message.get("isError") is True,
                denied=message.get("isError") is True and bool(_DENIAL.match(said)),
                exit_code=whole(table(message.get("details")).get("exitCode")),
            )
        if message.get("role") != "assistant":
            return
        if step := self._record(message):
            self.steps.say(step, said, model=text(message.get("model")), subagent=subagent)
            for part in parts:
                self._call(step, part)
            if not subagent:
                self.ledger.note_main(self._answered_by or text(message.get("model")))
        if not subagent:
            self.last_message, self.ending = said, _failure(message)
            if isinstance(self.ending, ProviderError):  # the response itself says more
                self.ending = self.retrying = self.retrying or self.ending

    def _call(self, step: str, part: Event) -> None:
        if part.get("type") == "toolCall":
            call = TOOLS.call(part.get("id"), part.get("name"), part.get("arguments"))
            if call.kind == "write" and call.target.startswith(DEVICE):
                name = call.target.removeprefix(DEVICE)
                call = TOOLS.call(call.id, name, parse(text(call.arguments.get("content"))))
            self._delegated |= call.kind == "subagent"
            self.steps.call(step, call)

    def _record(self, reply: Event) -> str | None:
        """The request's id, unless it got no answer."""
        usage = table(reply.get("usage"))
        tokens = Tokens(
            input=count(usage.get("input")),
            cached=count(usage.get("cacheRead")),
            cache_write=count(usage.get("cacheWrite")),
            hour_writes=count(table(usage.get("cttl")).get("ephemeral1h")),
            output=count(usage.get("output")),
        )
        if tokens == Tokens() and reply.get("stopReason") in ("error", "aborted"):
            return None
        request = f"request-{next(self._numbers)}"
        self.ledger.record(request, tokens, text(reply.get("upstreamModel") or reply.get("model")))
        self.ledger.add_reported_cost(amount(table(usage.get("cost")).get("total")), tokens)
        return request


class Sessions:
    """Follows one run's session files, for what its stdout lacks."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files = FileTail(folder, "**/*.jsonl")

    def new_lines(self) -> bytes:
        kept = []
        for path, line in self._files.new_lines():
            entry, subagent = parse(line), None if path.parent == self._folder else path.stem
            kinds = ("model_usage", "compaction", *(["message"] if subagent else []))
            if entry.get("type") in kinds:
                kept.append(f"{json.dumps({**entry, 'subagent': subagent})}\n")
        return "".join(kept).encode()


def _failure(message: Event) -> Stop | None:
    flags = count(message.get("errorId"))
    if message.get("stopReason") == "aborted":
        return INTERRUPTED
    if message.get("stopReason") != "error" or flags & MODELS_OWN_DOING:
        return None
    if flags & CONTEXT_OVERFLOW:
        return CONTEXT_FULL
    return provider_error(whole(message.get("errorStatus")), text(message.get("errorMessage")))
