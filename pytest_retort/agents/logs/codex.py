"""Reads the output of `codex exec --json`, and the lines of its rollout files that we add to it.

Only the rollout files have each request's usage, the subagents, and errors with a type.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pytest_retort.agents.costs.prices import Tokens
from pytest_retort.agents.logs.errors import provider_error, quota_used_up
from pytest_retort.agents.logs.events import Event, amount, count, parse, table, tables, text, whole
from pytest_retort.agents.logs.files import FileTail
from pytest_retort.agents.logs.reader import CONTEXT_FULL, LogReader
from pytest_retort.values.attempt import Ending, Price, Stop, ToolCall, Usage

STATUS_OF_ERROR = {
    "unauthorized": 401,
    "model_not_found": 404,
    "rate_limit_exceeded": 429,
    "internal_server_error": 500,
    "server_overloaded": 503,
    "bad_request": 400,
    "other": 400,
}
# Stdout gives an error as text alone. These are Codex's own opening words, not the provider's.
_RETRY = re.compile(r"Reconnecting\.\.\. [^(]*\((.*)\)", re.DOTALL)
_STATUS = re.compile(r"(?:unexpected status|exceeded retry limit, last status:) (\d{3})\b")
_WEBSOCKET = re.compile(r"wss?://|websocket", re.IGNORECASE)
_REROUTED = re.compile(r"model rerouted: \S+ -> (\S+)")
_REFUSAL = re.compile(r"exec_command failed.*?[Rr]ejected|patch rejected|Command blocked by")
_CALL_OUTPUTS = ("function_call_output", "custom_tool_call_output")


class CodexLog(LogReader):
    def __init__(self, model: str | None = None, prices: Mapping[str, Price] | None = None):
        super().__init__(model, prices)
        self._typed_error: Stop | None = None
        self._thread = ""  # the main one
        self._searches: set[str] = set()
        self._resets_at: float | None = None
        self._delegated = self._answered = False

    @classmethod
    def recognises(cls, event: Event) -> bool:
        return event.get("type") in ("thread.started", "token_usage_record")

    def read(self, event: Event) -> None:
        payload = table(event.get("payload"))
        match event.get("type"):
            case "item.started" | "item.completed":
                self._item(table(event.get("item")))
            case "error":
                if retry := _RETRY.fullmatch(text(event.get("message"))):
                    # It goes on over HTTPS if its WebSocket keeps failing.
                    self.retrying = None if _WEBSOCKET.search(retry[1]) else _failure_in(retry[1])
            case "turn.completed":
                self.ledger.state_total(_tokens(table(event.get("usage"))), self._main_model())
                self.ledger.complete |= not self._delegated
                self.done = True
            case "turn.failed":
                said = text(table(event.get("error")).get("message"))
                self.ending, self.done = self._typed_error or _failure_in(said), True
            case "token_usage_record":
                tokens, model = _tokens(table(payload.get("usage"))), text(payload.get("model"))
                request = f"{payload.get('thread_id')}/{event.get('ordinal')}"
                self.ledger.record(request, tokens, model)
                if payload.get("thread_id") == self._thread:
                    self.ledger.note_main(model)
                self.retrying = None
            case "thread.started":
                self._thread = text(event.get("thread_id"))
            case "event_msg":
                self._rollout_event(payload)
            case "response_item":
                self._refusal(payload)

    def usage(self) -> Usage:
        if self._answered and self.ledger.usage().tokens == 0:
            self.ledger.complete = False  # replies that came with no usage leave no record
        return self.ledger.usage()

    def ending_at(self, exit_code: int | None) -> Stop | None:
        if exit_code and not self.done and not self.retrying and self.ledger.usage().turns:
            # It exits with 1 on SIGINT and SIGTERM alike, and says nothing.
            return Stop(ending=Ending.INTERRUPTED, detail="the agent was ended before its result")
        return super().ending_at(exit_code)

    def _main_model(self) -> str | None:
        return self.ledger.model or next(iter(self.ledger.usage().models), None)

    def _item(self, item: Event, subagent: str | None = None) -> None:
        item_id = text(item.get("id"))
        kind = text(item.get("type")).replace("_", "").lower()  # rollouts write CamelCase
        self._answered |= kind != "error"
        if kind == "websearch" and table(item.get("action")).get("type") in (None, "search"):
            self._searches.add(item_id)  # to open a page is free
            self.ledger.web_searches = len(self._searches)
        if kind == "error" and (rerouted := _REROUTED.match(text(item.get("message")))):
            self.ledger.note_main(rerouted[1])
        elif kind == "agentmessage":
            parts = [text(part.get("text")) for part in tables(item.get("content"))]
            said = text(item.get("text")) or "\n".join(parts)
            self.steps.say(item_id, said, subagent=subagent)
            self.last_message = self.last_message if subagent else said
        elif call := _tool_call(kind, item):
            self._delegated |= call.kind == "subagent"
            self.steps.say(item_id, subagent=subagent)
            self.steps.call(item_id, call)
            self.steps.answer(
                item_id,
                _output(item),
                failed=item.get("status") in ("failed", "declined"),
                denied=item.get("status") == "declined",
                exit_code=whole(item.get("exit_code")),
            )

    def _rollout_event(self, payload: Event) -> None:
        match payload.get("type"):
            case "item_completed":
                self._item(table(payload.get("item")), text(payload.get("thread_id")))
            case "token_count":
                limits = table(payload.get("rate_limits"))
                windows = [table(limits.get(name)) for name in ("primary", "secondary")]
                full = [each for each in windows if count(each.get("used_percent")) >= 100]
                self._resets_at = max((amount(w.get("resets_at")) or 0 for w in full), default=0)
            case "turn_aborted" if self.retrying:
                self.ledger.complete = True  # no reply was under way
            case "task_complete" if _is_main_turn(payload):
                self.ledger.complete = True
                if error := table(payload.get("error")):
                    self.ending = self._typed_error = self._failure(error)

    def _failure(self, error: Event) -> Stop | None:
        info, said = error.get("codex_error_info"), text(error.get("message"))
        if info == "context_window_exceeded":
            return CONTEXT_FULL
        if info == "usage_limit_exceeded":
            model_only = "usage limit for " in said  # it names the limit, unless it is the plan's
            return quota_used_up(said, retry_at=self._resets_at or None, model_only=model_only)
        for details in table(info).values():
            return provider_error(whole(table(details).get("http_status_code")), said)
        if info == "other" and said.startswith(("stream disconnected", "unexpected status")):
            return _failure_in(said)
        return provider_error(STATUS_OF_ERROR.get(text(info), 400), said, text(info))

    def _refusal(self, payload: Event) -> None:
        """A call that Codex refuses to run is missing from stdout."""
        if refusal := _refusal_in(payload):
            call_id = text(payload.get("call_id"))
            self.steps.call(call_id, ToolCall(id=call_id, name="refused"))
            self.steps.answer(call_id, refusal, failed=True, denied=True)


class Rollouts:
    """Follows the rollout files of one run, which are its own and its subagents'."""

    def __init__(self, folder: Path) -> None:
        self._files = FileTail(folder, "*/*/*/rollout-*.jsonl")
        self._subagents: set[Path] = set()

    def new_lines(self) -> bytes:
        new = self._files.new_lines()
        return b"".join(line for path, line in new if self._matters(path, parse(line)))

    def _matters(self, path: Path, event: Event) -> bool:
        payload = table(event.get("payload"))
        if event.get("type") == "session_meta" and payload.get("parent_thread_id"):
            self._subagents.add(path)
        match payload.get("type"):
            case "item_completed":
                return path in self._subagents
            case "token_count":
                return bool(table(payload.get("rate_limits")).get("primary"))
            case "task_complete" | "turn_aborted":
                return True
        return event.get("type") == "token_usage_record" or bool(_refusal_in(payload))


def _is_main_turn(payload: Event) -> bool:
    return payload.get("root_turn_id") in (None, payload.get("turn_id"))


def _tokens(usage: Event) -> Tokens:
    cached = count(usage.get("cached_input_tokens"))
    written = count(usage.get("cache_write_input_tokens"))
    return Tokens(
        input=max(count(usage.get("input_tokens")) - cached - written, 0),
        cached=cached,
        cache_write=written,
        output=count(usage.get("output_tokens")),
    )


def _failure_in(message: str) -> Stop:
    status = _STATUS.match(message)
    return provider_error(int(status[1]) if status else None, message)


def _refusal_in(payload: Event) -> str:
    if payload.get("type") not in _CALL_OUTPUTS:
        return ""
    output = payload.get("output")
    parts = [text(output), *(text(part.get("text")) for part in tables(output))]
    parts = [part.removeprefix("Script error:").strip() for part in parts]
    return next((part for part in parts if _REFUSAL.match(part)), "")


def _tool_call(kind: str, item: Event) -> ToolCall | None:
    item_id, tool = text(item.get("id")), text(item.get("tool"))
    match kind:
        case "commandexecution":
            line = _command_line(item.get("command"))
            return ToolCall(
                id=item_id, name="shell", kind="shell", target=line, arguments={"command": line}
            )
        case "filechange":
            changes = _changes(item.get("changes"))
            return ToolCall(
                id=item_id,
                name="apply_patch",
                kind="write" if set(changes.values()) == {"add"} else "edit",
                target=", ".join(changes),
                arguments={"changes": changes},
            )
        case "mcptoolcall":
            name = f"mcp__{text(item.get('server'))}__{tool}"
            return ToolCall(
                id=item_id, name=name, kind="mcp", arguments=table(item.get("arguments"))
            )
        case "collabtoolcall" | "collabagenttoolcall":
            return ToolCall(
                id=item_id, name=tool, kind="subagent" if tool == "spawn_agent" else "other"
            )
        case "websearch":
            return ToolCall(id=item_id, name="web_search", target=text(item.get("query")))
    return None


def _command_line(command: object) -> str:
    """What the model typed, without the shell that Codex wraps it in."""
    words = [text(word) for word in command] if isinstance(command, list) else []
    with suppress(ValueError):
        words = words or shlex.split(text(command)[:100_000])
    if len(words) == 3 and words[1] in ("-c", "-lc"):
        return words[2]
    return text(command) or shlex.join(words)


def _changes(changes: object) -> dict[str, str]:
    listed = {text(change.get("path")): text(change.get("kind")) for change in tables(changes)}
    return listed or {text(path): text(table(c).get("type")) for path, c in table(changes).items()}


def _output(item: Event) -> str:
    parts = [text(part.get("text")) for part in tables(table(item.get("result")).get("content"))]
    error = text(table(item.get("error")).get("message"))
    return text(item.get("aggregated_output")) or "\n".join(parts) or error
