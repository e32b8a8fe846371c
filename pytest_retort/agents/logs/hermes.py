"""Reads the lines that our plugin prints from inside Hermes, or a session that Hermes exported."""

from __future__ import annotations

from pytest_retort.agents.costs.prices import Tokens
from pytest_retort.agents.logs.errors import BROKE_OFF, provider_error
from pytest_retort.agents.logs.events import Event, count, parse, table, tables, text, whole
from pytest_retort.agents.logs.reader import CONTEXT_FULL, LogReader, refusal
from pytest_retort.agents.logs.steps import ToolKinds
from pytest_retort.values.attempt import Stop

TOOLS = ToolKinds(
    shell={"terminal": "command"},
    read={"read_file": "path"},
    search={"search_files": "pattern"},
    write={"write_file": "path"},
    edit={"patch": "path"},
    subagent={"delegate_task": "goal"},
)
_REFUSED_WRITE = "Refusing to write to sensitive system path"


class HermesLog(LogReader):
    @classmethod
    def recognises(cls, event: Event) -> bool:
        return event.get("type") == "hermes.start" or _is_export(event)

    def read(self, event: Event) -> None:
        match event.get("type"):
            case "hermes.reply":
                step, model = text(event.get("id")), text(event.get("model"))
                self.ledger.record(step, _tokens(table(event.get("usage"))), model)
                if "calls" in event:
                    said, subagent = text(event.get("text")), text(event.get("subagent")) or None
                    self.steps.say(step, said, model=model, subagent=subagent)
                    self._calls(step, tables(event.get("calls")))
                    if not subagent:
                        self.ledger.note_main(model)
                    self.retrying = BROKE_OFF if event.get("broke_off") else None
            case "hermes.tool":
                self._answer(event.get("tool_call_id"), event.get("result"), event.get("status"))
            case "hermes.refused":
                self.fatal = refusal(event)
            case "hermes.error":
                self.retrying = _failure(event)
            case "hermes.result":
                # It exits with 0 after a failed request too, and prints the error as its answer.
                self.ending = CONTEXT_FULL if event.get("context_full") else self.retrying
                self.last_message = "" if self.ending else text(event.get("text"))
                self.done = self.ledger.complete = True
            case None if _is_export(event):
                self._export(event)

    def _calls(self, step: str, calls: list[Event]) -> None:
        for call in calls:
            function = table(call.get("function")) or call
            arguments = parse(text(function.get("arguments")))
            self.steps.call(step, TOOLS.call(call.get("id"), function.get("name"), arguments))

    def _answer(self, call_id: object, result: object, status: object = None) -> None:
        fields = parse(text(result))
        exit_code, error = whole(fields.get("exit_code")), text(fields.get("error"))
        output = fields.get("output", fields.get("result", result))
        self.steps.answer(
            text(call_id),
            text(output) or error,
            failed=bool(exit_code or error),
            denied="blocked" in (status, fields.get("status")) or error.startswith(_REFUSED_WRITE),
            exit_code=exit_code,
        )

    def _export(self, session: Event) -> None:
        for number, message in enumerate(tables(session.get("messages"))):
            if message.get("role") == "assistant":
                self.steps.say(f"message-{number}", text(message.get("content")))
                self._calls(f"message-{number}", tables(message.get("tool_calls")))
            elif message.get("role") == "tool":
                self._answer(message.get("tool_call_id"), message.get("content"))
        self.ledger.state_total(_tokens(session), text(session.get("model")))
        self.ledger.stated_turns = whole(session.get("api_call_count"))
        self.ledger.complete = all(call.kind != "subagent" for call in self.steps.calls())


def _is_export(event: Event) -> bool:
    return "api_call_count" in event and "messages" in event


def _tokens(usage: Event) -> Tokens:
    return Tokens(
        input=count(usage.get("input_tokens")),
        cached=count(usage.get("cache_read_tokens")),
        cache_write=count(usage.get("cache_write_tokens")),
        output=count(usage.get("output_tokens")),
    )


def _failure(event: Event) -> Stop | None:
    said = text(table(event.get("error")).get("message"))
    match event.get("reason"):
        case "context_overflow" | "content_policy_blocked":
            return None  # it compresses and goes on; the model refused
        case "billing":
            return provider_error(402, said)
    return provider_error(whole(event.get("status_code")), said, str(event.get("body")))
