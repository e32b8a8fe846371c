"""Reads Claude Code's `stream-json` output."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping
from dataclasses import replace

from pytest_retort.agents.costs.models import FAST, is_fast, without_fast
from pytest_retort.agents.costs.prices import Tokens
from pytest_retort.agents.costs.tokens import anthropic_tokens
from pytest_retort.agents.logs.errors import ProviderError, brief, provider_error, quota_used_up
from pytest_retort.agents.logs.events import Event, amount, count, table, tables, text, whole
from pytest_retort.agents.logs.reader import CONTEXT_FULL, INTERRUPTED, OUT_OF_TURNS, LogReader
from pytest_retort.agents.logs.steps import ToolKinds
from pytest_retort.values.attempt import Ending, Price, Stop

TOOLS = ToolKinds(
    shell={"Bash": "command"},
    read={"Read": "file_path"},
    search={"Glob": "pattern", "Grep": "pattern"},
    write={"Write": "file_path"},
    edit={"Edit": "file_path", "MultiEdit": "file_path", "NotebookEdit": "notebook_path"},
    subagent={"Agent": "description", "Task": "description"},
    other={"WebFetch": "url", "WebSearch": "query"},
)
# The CLI's names for trouble that has no HTTP status, or a misleading one.
STATUS_OF_ERROR = {
    "authentication_failed": 401,
    "billing_error": 402,
    "model_not_found": 404,
    "rate_limit": 429,
    "invalid_request": 400,
}
OWN_LIMITS = {
    "error_max_turns": OUT_OF_TURNS,
    "error_max_budget_usd": Stop(ending=Ending.COST_LIMIT, detail="it hit the cost limit"),
}
COMMANDS = ("local_bash", "monitor")  # the background tasks that are no subagents
ACCOUNT_WIDE = ("five_hour", "seven_day", "overage", "")  # any other limit is one model's
LONGEST_BACKOFF = 45  # seconds; a longer wait is one that the provider asked for
SLOWED = ("off", "cooldown")
FULL_CONTEXT = ("prompt_too_long", "blocking_limit")
# Each piece of text comes again whole, and a key that is split over pieces cannot be redacted.
_PIECES = re.compile(rb'(?m)^\{"type":"stream_event","event":\{"type":"content_block_.*\n')
_EXIT_CODE = re.compile(r"Exit code (\d{1,3})\b")


class ClaudeLog(LogReader):
    def __init__(self, model: str | None = None, prices: Mapping[str, Price] | None = None):
        super().__init__(model, prices)
        self._streaming: dict[str, Event] = {}  # by subagent: the message that is arriving
        self._counted: set[str] = set()
        self._shell_calls: set[str] = set()
        self._last_error: Event = {}
        self._quota: Event = {}
        self._has_subagents = False

    @classmethod
    def recognises(cls, event: Event) -> bool:
        kinds = ("system", "assistant", "result")
        return event.get("type") in kinds and "session_id" in event

    def for_the_log(self, block: bytes) -> bytes:
        return _PIECES.sub(b"", block)

    def read(self, event: Event) -> None:
        match event.get("type"):
            case "system":
                self._system(event)
            case "stream_event":
                self._stream(table(event.get("event")), text(event.get("parent_tool_use_id")))
            case "assistant":
                self._assistant(event)
            case "user":
                self._tool_results(event)
            case "rate_limit_event":
                self._quota = table(event.get("rate_limit_info"))
            case "result":
                self._result(event)

    def _system(self, event: Event) -> None:
        match event.get("subtype"):
            case "init":
                self.done = False
                if is_fast(self.ledger.model or "") and event.get("fast_mode_state") == "off":
                    why = text(event.get("fast_mode_disabled_reason"))
                    self.fatal = Stop(ending=Ending.BROKEN, detail=f"fast mode is off: {why}")
                for server in tables(event.get("mcp_servers")):
                    if server.get("status") in ("failed", "needs-auth"):
                        detail = f"the MCP server {text(server.get('name'))} did not start"
                        self.fatal = Stop(ending=Ending.BROKEN, detail=detail)
            case "api_retry":
                self._retry(event)
            case "permission_denied":
                self.steps.answer(text(event.get("tool_use_id")), denied=True)
            case "background_tasks_changed":
                kinds = [task.get("task_type") for task in tables(event.get("tasks"))]
                self._has_subagents = any(not text(kind).startswith(COMMANDS) for kind in kinds)
                self.awaits_tasks = bool(kinds)

    def _retry(self, event: Event) -> None:
        error, wait = text(event.get("error")), count(event.get("retry_delay_ms")) / 1000
        stop = self._failure(whole(event.get("error_status")), error, error)
        if stop.ending == Ending.RATE_LIMIT and wait < LONGEST_BACKOFF:
            # It may be a spend cap, which only its result tells. So this is no news to give up on.
            self.retrying = self.retrying or stop
        else:
            self.retrying = replace(stop, retry_at=stop.retry_at or time.time() + wait)

    def _stream(self, event: Event, subagent: str) -> None:
        if event.get("type") == "message_start":
            self._streaming[subagent] = table(event.get("message"))
            self._count(self._streaming[subagent])
        elif event.get("type") == "message_delta" and subagent in self._streaming:
            message = self._streaming.pop(subagent)
            late = {name: value for name, value in table(event.get("usage")).items() if value}
            whole_usage = {**table(message.get("usage")), **late}
            self._count({**message, "usage": whole_usage}, is_main=not subagent)

    def _count(self, message: Event, *, is_main: bool = False) -> None:
        usage, model = table(message.get("usage")), text(message.get("model"))
        if model and usage.get("speed") == "fast":
            model += FAST
        self.ledger.record(text(message.get("id")), anthropic_tokens(usage), model)
        if is_main:
            self.ledger.note_main(model)
        self._counted.add(text(message.get("id")))
        self.done = self.ledger.complete = False
        self.retrying, self.ending, self._last_error = None, None, {}
        self.ledger.reported_cost = None  # an earlier result no longer covers the run

    def _assistant(self, event: Event) -> None:
        message = table(event.get("message"))
        if message.get("model") == "<synthetic>":
            self._last_error = event
            return
        # There is one event for each block, and each repeats the usage from the reply's start.
        reply = text(message.get("id"))
        subagent = text(event.get("parent_tool_use_id")) or None
        if reply not in self._counted:
            self._count(message, is_main=not subagent)
        model, timestamp = text(message.get("model")) or None, text(event.get("timestamp")) or None
        self.steps.say(reply, model=model, timestamp=timestamp, subagent=subagent)
        for block in tables(message.get("content")):
            if block.get("type") == "tool_use":
                call = TOOLS.call(block.get("id"), block.get("name"), block.get("input"))
                self.steps.call(reply, call)
                if call.kind == "shell":
                    self._shell_calls.add(call.id)
            elif said := text(block.get("text")):
                self.steps.say(reply, said)
                self.last_message = self.last_message if subagent else said

    def _tool_results(self, event: Event) -> None:
        for block in tables(table(event.get("message")).get("content")):
            call_id, content = text(block.get("tool_use_id")), block.get("content")
            output = text(content) or "\n".join(text(part.get("text")) for part in tables(content))
            failed, exit_code = bool(block.get("is_error")), None
            if call_id in self._shell_calls:
                self._shell_calls.remove(call_id)
                code = _EXIT_CODE.match(output)
                exit_code = 0 if not failed else int(code[1]) if code else None
            self.steps.answer(call_id, output, failed=failed, exit_code=exit_code)

    def _result(self, event: Event) -> None:
        """Its totals are cumulative, and hold the subagents and the requests on the side."""
        totals = {
            text(model): table(used) for model, used in table(event.get("modelUsage")).items()
        }
        for model, used in totals.items():
            self.ledger.state_total(_total(used), model)
        self.ledger.web_searches = sum(count(t.get("webSearchRequests")) for t in totals.values())
        if is_fast(asked := self.ledger.model or "") and event.get("fast_mode_state") in SLOWED:
            self.ledger.note_main(without_fast(asked))
        guessed = any(used.get("costBasis") == "unknown" for used in totals.values())
        self.ledger.reported_cost = None if guessed else amount(event.get("total_cost_usd"))
        self.ledger.complete = "modelUsage" in event and not self._streaming
        for denial in tables(event.get("permission_denials")):
            self.steps.answer(text(denial.get("tool_use_id")), denied=True)
        self.done = not self._has_subagents
        self.ending = self._ending(event) if event.get("is_error") else None

    def _ending(self, result: Event) -> Stop | None:
        subtype, reason = text(result.get("subtype")), text(result.get("terminal_reason"))
        error, said = text(self._last_error.get("error")), text(result.get("result"))
        if subtype in OWN_LIMITS:
            return OWN_LIMITS[subtype]
        if reason in FULL_CONTEXT:
            return CONTEXT_FULL
        if reason.startswith("aborted"):
            return INTERRUPTED
        if error == "max_output_tokens" or result.get("stop_reason") == "refusal":
            return None  # the model's own doing
        if reason == "api_error" or error:
            return self._failure(whole(result.get("api_error_status")), error, said)
        errors = brief(said or str(result.get("errors", subtype)))
        return Stop(ending=Ending.BROKEN, detail=f"Claude Code failed: {errors}")

    def _failure(self, status: int | None, error: str, said: str) -> ProviderError:
        # It calls a 403 a failed login, and so would stop the models that the account may use.
        status = status if status == 403 else STATUS_OF_ERROR.get(error, status)
        resets_at = amount(self._quota.get("resetsAt"))
        if status == 429 and self._quota.get("status") == "rejected" and resets_at:
            model_only = text(self._quota.get("rateLimitType")) not in ACCOUNT_WIDE
            return quota_used_up(said, retry_at=resets_at, model_only=model_only)
        return provider_error(status, said)


def _total(used: Event) -> Tokens:
    return Tokens(
        input=count(used.get("inputTokens")),
        cached=count(used.get("cacheReadInputTokens")),
        cache_write=count(used.get("cacheCreationInputTokens")),
        output=count(used.get("outputTokens")),
    )
