"""Reads the Gemini CLI's `stream-json`, and the lines of its own files that we add to it.

Only its chat files have each request's usage, the exit codes and the subagents. Only its
telemetry has failed requests, and those made on the side, such as for a summary.
"""

from __future__ import annotations

import json
import re
from collections import Counter, deque
from collections.abc import Mapping
from pathlib import Path

from pytest_retort.agents.costs.tokens import gemini_tokens
from pytest_retort.agents.logs.errors import (
    BROKE_OFF,
    brief,
    error_in_body,
    provider_error,
    quota_used_up,
)
from pytest_retort.agents.logs.events import Event, count, parse, table, tables, text, whole
from pytest_retort.agents.logs.files import FileTail
from pytest_retort.agents.logs.reader import CONTEXT_FULL, INTERRUPTED, OUT_OF_TURNS, LogReader
from pytest_retort.agents.logs.steps import StepRecorder, ToolKinds
from pytest_retort.values.attempt import Ending, Price, Stop

TELEMETRY = "telemetry.log"
LONGEST_ENTRY = 1000  # lines of telemetry
IN_CHAT = ("main", "subagent")  # the roles of the requests that the chat files hold
TOOLS = ToolKinds(
    shell={"run_shell_command": "command"},
    read={"read_file": "file_path", "list_directory": "dir_path"},
    search={"grep_search": "pattern", "search_file_content": "pattern", "glob": "pattern"},
    write={"write_file": "file_path"},
    edit={"replace": "file_path"},
    subagent={"invoke_agent": "agent_name"},
)
# These are the CLI's own words, around a command's output or in place of it.
_EXIT_CODE = re.compile(r"\nExit Code: (\d{1,3})\n(?:(?:Signal|Background PIDs).*\n)*Process Group")
_DENIALS = ("Tool execution denied by policy", "Tool execution blocked")


class GeminiLog(LogReader):
    def __init__(self, model: str | None = None, prices: Mapping[str, Price] | None = None):
        super().__init__(model, prices)
        self._has_chat = self._had_usage = False
        self._printed_steps = 0
        self._error: Event = {}
        self._totals: Event = {}
        self._fetched: Counter[str] = Counter()  # by model, tokens that its hosted tools read

    @classmethod
    def recognises(cls, event: Event) -> bool:
        return event.get("type") == "init" and "session_id" in event

    def read(self, event: Event) -> None:
        match event.get("type"):
            case "message" | "tool_use" | "tool_result" if not self._has_chat:
                self._printed(event)
            case "gemini":
                self._chat(event)
            case "gemini_cli.api_response":
                self._response(event)
            case "gemini_cli.api_error" if event.get("role") in IN_CHAT:
                self.retrying = _failure(whole(event.get("status_code")), text(event.get("error")))
            case "result":
                self._error = table(event.get("error"))
                self._totals = table(table(event.get("stats")).get("models"))
                self._state_totals()
                self.done = self.ledger.complete = True

    def read_errors(self, block: bytes) -> None:
        if b"MCP issues detected" in block and not self._has_chat:  # it would go on without
            self.fatal = Stop(ending=Ending.BROKEN, detail="an MCP server did not start")

    def ending_at(self, exit_code: int | None) -> Stop | None:
        if self.fatal or not self._error:
            return super().ending_at(exit_code)
        said = brief(text(self._error.get("message")))
        match self._error.get("type"):
            case "FatalTurnLimitedError":
                return OUT_OF_TURNS
            case "FatalCancellationError":
                return INTERRUPTED
            case "TerminalQuotaError":
                known = self.retrying or provider_error(429, said)
                if known.ending == Ending.QUOTA:
                    return known
                return quota_used_up(said, retry_at=None, model_only=True)  # as Google's all are
        # It may exit before its telemetry is written. Its exit code is then the HTTP status's.
        statuses = (status for status in range(400, 600) if status % 256 == exit_code)
        return self.retrying or provider_error(next(statuses, 400), said)

    def _printed(self, event: Event) -> None:
        """A saved stdout has no chat files beside it."""
        step, call_id = f"printed-{self._printed_steps}", text(event.get("tool_id"))
        if event["type"] == "tool_result":
            self.steps.answer(
                call_id,
                text(event.get("output")),
                failed=event.get("status") == "error",
                denied=table(event.get("error")).get("type") == "policy_violation",
            )
            self._printed_steps += 1
        elif event["type"] == "tool_use":
            self.steps.call(
                step, TOOLS.call(call_id, event.get("tool_name"), event.get("parameters"))
            )
        elif event.get("role") == "assistant":
            self.steps.say(step, text(event.get("content")))

    def _chat(self, message: Event) -> None:
        """A message is written anew whenever one of its calls moves on."""
        if not self._has_chat:
            self._has_chat, self.steps = True, StepRecorder()
        step, subagent = text(message.get("id")), text(message.get("subagent")) or None
        model, said = text(message.get("model")), text(message.get("content"))
        if step not in self.steps:
            tokens = table(message.get("tokens"))
            counts = map(tokens.get, ("input", "cached", "tool", "output", "thoughts"))
            self.ledger.record(step, gemini_tokens(*map(count, counts)), model)
            self.steps.say(step, said, model=model, subagent=subagent)
            if not subagent:
                self.ledger.note_main(model)
                # After a tool's result it takes half a reply for the last. That half has no usage.
                self.ending = BROKE_OFF if self._had_usage and not tokens else None
                self._had_usage |= bool(tokens)
            self.last_message = self.last_message if subagent else said
        for call in tables(message.get("toolCalls")):
            self._call(step, call)

    def _call(self, step: str, call: Event) -> None:
        made = TOOLS.call(call.get("id"), call.get("name"), call.get("args"))
        self.steps.call(step, made)
        for part in tables(call.get("result")):
            if response := table(table(part.get("functionResponse")).get("response")):
                output, error = text(response.get("output")), text(response.get("error"))
                codes = _EXIT_CODE.findall(output[-500:]) if made.kind == "shell" else []
                self.steps.answer(
                    made.id,
                    output or error,
                    failed=bool(codes or error),
                    denied=error.startswith(_DENIALS),
                    exit_code=int(codes[-1]) if codes else None,
                )

    def _response(self, event: Event) -> None:
        if event.get("role") in IN_CHAT:
            if event.get("role") == "main":  # only this has the name that the reply gave
                self.ledger.note_main(text(event.get("model")))
            self.retrying = None
            return
        kinds = ("input", "cached_content", "tool", "output", "thoughts")
        counts = [count(event.get(f"{kind}_token_count")) for kind in kinds]
        model, request = text(event.get("model")), text(event.get("event.timestamp"))
        self.ledger.record(f"{request} {counts}", gemini_tokens(*counts), model)
        self._fetched[model] += count(event.get("tool_token_count"))
        self._state_totals()

    def _state_totals(self) -> None:
        """Its `output_tokens` omits thinking, which its total holds."""
        for model, totals in self._totals.items():
            names = ("input_tokens", "cached", "total_tokens")
            prompt, cached, in_all = (count(table(totals).get(name)) for name in names)
            output = max(in_all - prompt - self._fetched[model], 0)
            self.ledger.state_total(
                gemini_tokens(prompt, cached, self._fetched[model], output, 0), text(model)
            )


class GeminiFiles:
    """Follows the chat files and the telemetry in one run's settings folder."""

    def __init__(self, folder: Path) -> None:
        self._chats = FileTail(folder, "tmp/*/chats/**/*.jsonl")
        self._telemetry = FileTail(folder, TELEMETRY)
        self._entry: deque[bytes] = deque(maxlen=LONGEST_ENTRY)

    def new_lines(self) -> bytes:
        events = [_chat_message(path, line) for path, line in self._chats.new_lines()]
        events += [self._request(line) for _, line in self._telemetry.new_lines()]
        return "".join(f"{json.dumps(event)}\n" for event in events if event).encode()

    def _request(self, line: bytes) -> Event:
        """An entry is JSON laid out over many lines."""
        self._entry.append(line)
        if line != b"}\n":
            return {}
        attributes = table(parse(b"".join(self._entry)).get("attributes"))
        self._entry.clear()
        name = attributes.get("event.name")
        is_request = name in ("gemini_cli.api_response", "gemini_cli.api_error")
        return {"type": name, **attributes} if is_request else {}


def _chat_message(path: Path, line: bytes) -> Event:
    message = parse(line)
    if message.get("type") != "gemini":
        return {}
    kept = ("id", "name", "args", "result")
    calls = [{key: call.get(key) for key in kept} for call in tables(message.get("toolCalls"))]
    subagent = None if path.parent.name == "chats" else path.stem
    return {**message, "toolCalls": calls, "subagent": subagent}


def _failure(status: int | None, body: str) -> Stop:
    is_too_long = status == 400 and "The input token count" in body
    return CONTEXT_FULL if is_too_long else error_in_body(status, body)
