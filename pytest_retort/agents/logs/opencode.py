"""Reads the output of `opencode run --format json`, with the lines that our plugin adds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from pytest_retort.agents.costs.prices import Tokens
from pytest_retort.agents.logs.errors import ProviderError, brief, provider_error
from pytest_retort.agents.logs.events import Event, amount, count, table, text, whole
from pytest_retort.agents.logs.reader import CONTEXT_FULL, INTERRUPTED, LogReader, refusal
from pytest_retort.agents.logs.steps import ToolKinds
from pytest_retort.values.attempt import Ending, Price, Stop

TOOLS = ToolKinds(
    shell={"bash": "command"},
    read={"read": "filePath", "list": "path"},
    search={"grep": "pattern", "glob": "pattern"},
    write={"write": "filePath"},
    edit={"edit": "filePath", "apply_patch": ""},
    subagent={"task": "description"},
)
_DENIALS = ("The user has specified a rule which prevents", "The user rejected permission")


class OpencodeLog(LogReader):
    def __init__(self, model: str | None = None, prices: Mapping[str, Price] | None = None):
        super().__init__(model, prices)
        self._models: dict[str, str] = {}  # by message
        self._mcp_prefixes: tuple[str, ...] = ()
        self._lacks_subagents = False
        self._last_error: Event = {}

    @classmethod
    def recognises(cls, event: Event) -> bool:
        return event.get("type") in ("step_start", "error") and "sessionID" in event

    def read(self, event: Event) -> None:
        part, subagent = table(event.get("part")), text(event.get("subagent")) or None
        step = text(part.get("messageID"))
        match event.get("type"):
            case "opencode.start":
                self._mcp_prefixes = tuple(f"{name}_" for name in text(event.get("mcp")).split())
            case "opencode.request":
                self._models[text(event.get("messageID"))] = text(event.get("model"))
            case "step_start":
                # Its usage follows only when its tools have run.
                self.ledger.record(step, None, self._models.get(step))
                self.steps.say(step, model=self._models.get(step), subagent=subagent)
                # It goes on after some errors, such as a full context.
                self.ending = None
                self.ledger.complete = self.done
            case "text":
                self.steps.say(step, text(part.get("text")))
                self.last_message = self.last_message if subagent else text(part.get("text"))
            case "tool_use":
                self._call(step, part)
            case "step_finish":
                self._finish(step, part)
                if part.get("reason") == "stop" and not subagent:
                    self.ledger.complete = not self._lacks_subagents
            case "opencode.refused":
                self.fatal = refusal(event)
            case "retort.response":
                self.read_response(event)
                if "model" in event and not event.get("subagent"):
                    self.ledger.note_main(text(event["model"]))
            case "opencode.retry":
                known = self.retrying if isinstance(self.retrying, ProviderError) else None
                error = known or provider_error(500, text(event.get("message")))
                self.retrying = replace(error, retry_at=count(event.get("next")) / 1000 or None)
            case "opencode.idle":
                self._last_error = table(event.get("error"))  # its stdout is slower to tell
                self.done = self.ledger.complete = True
            case "error":
                self.ending = self.ending or _failure(table(event.get("error")))
                self.ledger.complete = not self._lacks_subagents

    def ending_at(self, exit_code: int | None) -> Stop | None:
        if self.fatal or not self._last_error:
            return super().ending_at(exit_code) or self.retrying
        stop = _failure(self._last_error)
        is_vague = stop and stop.ending in (Ending.BROKEN, Ending.OUTAGE)
        return (self.retrying if is_vague else None) or stop

    def _call(self, step: str, part: Event) -> None:
        state = table(part.get("state"))
        call = TOOLS.call(part.get("callID"), part.get("tool"), state.get("input"))
        if call.kind == "other" and call.name.startswith(self._mcp_prefixes):
            call = replace(call, kind="mcp")
        self._lacks_subagents |= call.kind == "subagent" and not self._models
        exit_code, error = whole(table(state.get("metadata")).get("exit")), text(state.get("error"))
        self.steps.call(step, call)
        self.steps.answer(
            call.id,
            text(state.get("output")) or error,
            failed=bool(exit_code or error) or call.name == "invalid",
            denied=error.startswith(_DENIALS),
            exit_code=exit_code,
        )

    def _finish(self, step: str, part: Event) -> None:
        counts = table(part.get("tokens"))
        tokens = Tokens(
            input=count(counts.get("input")),
            cached=count(table(counts.get("cache")).get("read")),
            cache_write=count(table(counts.get("cache")).get("write")),
            output=count(counts.get("output")) + count(counts.get("reasoning")),
        )
        self.ledger.record(step, tokens, self._models.get(step))
        self.ledger.add_reported_cost(amount(part.get("cost")), tokens)


def _failure(error: Event) -> Stop | None:
    data = table(error.get("data"))
    said = text(data.get("message"))
    match error.get("name"):
        case "MessageOutputLengthError" | "ContentFilterError":
            return None  # the model's own doing
        case "ContextOverflowError":
            return CONTEXT_FULL
        case "MessageAbortedError":
            return INTERRUPTED
        case "ProviderAuthError":
            return provider_error(401, said)
        case "APIError":
            body = text(data.get("responseBody"))
            return provider_error(whole(data.get("statusCode")), said, body)
    return Stop(ending=Ending.BROKEN, detail=f"opencode failed: {brief(said)}")
