"""Counts a cell's requests at the gateway, and refuses the next one once a budget is spent."""

from __future__ import annotations

import json
import re
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from pytest_retort.agents.costs.ledger import Ledger
from pytest_retort.agents.costs.prices import overrides_of
from pytest_retort.agents.gateway.log import GATEWAY_LOG, combined, usage_in
from pytest_retort.agents.gateway.replies import Reply
from pytest_retort.agents.logs.errors import BROKE_OFF, brief, error_in_body, provider_error
from pytest_retort.agents.logs.events import parse, table, text
from pytest_retort.agents.sdk.client import request_failure
from pytest_retort.network.model_requests import Format, offers_tools
from pytest_retort.network.server import Refusal
from pytest_retort.pauses import pause_clock
from pytest_retort.values.attempt import Ending, Stop, Usage
from pytest_retort.values.cell import Cell
from pytest_retort.values.run import now

Progress = Callable[[Usage], Stop | None]
BUDGET_SPENT = 402  # no client tries again after it
MOST_REFUSALS_LOGGED = 200
SETTLING_SECONDS = 0.5


class CellMeter:
    """The gateway's thread and the agent's both call it."""

    def __init__(self, cell: Cell, folder: Path) -> None:
        self.stop: Stop | None = None  # why a request was refused, which ends the run
        self.failure: Stop | None = None  # the provider's last error, until a reply comes
        self.heard_at = 0.0  # by the pause clock
        self.report: Progress = lambda usage: None
        self._cell, self._log = cell, folder / GATEWAY_LOG
        self._ledger = Ledger(cell.model, overrides_of(cell))
        self._lock = threading.RLock()
        self._own, self._usage = Usage(), Usage()
        self._open: set[_Reading] = set()
        self._side_requests: set[str] = set()
        self._requests = self._refusals = 0
        self._cut_short = False

    def usage(self) -> Usage:
        """Unknown until a reply has come."""
        return replace(self._usage, partial=self._usage.tokens is not None and self._is_short())

    def progress(self, own: Usage) -> Stop | None:
        """In place of `report`, for the agent, which tells what its own log shows."""
        with self._lock:
            self._own = own
            return self.stop or self.report(combined(own, self.usage()))

    def settle(self) -> None:
        """The event that holds a reply's usage may come just after the agent has left."""
        deadline = time.monotonic() + SETTLING_SECONDS
        while any(each.reply.finished for each in list(self._open)) and time.monotonic() < deadline:
            time.sleep(0.01)

    def admit(self, form: Format, path: str, body: Mapping[str, Any]) -> _Reading | None:
        # A CLI's request for a title or a summary is no turn on an open network either.
        is_side = self._cell.profile.kind != "command" and not offers_tools(body)
        with self._lock:
            if form != "count":
                self.stop = self.stop or self._spent(is_side) or self.progress(self._own)
                if self.stop:
                    raise Refusal(BUDGET_SPENT, f"the run is over: {self.stop.detail}")
                turns = (self._usage.turns or 0) + sum(each.may_be_turn for each in self._open)
                if not is_side and turns >= (self._cell.limits.max_turns or float("inf")):
                    return None  # whether a turn is left depends on how those under way end
            self._requests += 1
            reading = _Reading(self, str(self._requests), form, path, body, is_side=is_side)
            self._open.add(reading)
            return reading

    def note_refusal(self, path: str, refusal: Refusal) -> None:
        self._refusals += 1
        if self._refusals <= MOST_REFUSALS_LOGGED:
            self._write({"path": brief(path), "status": refusal.status, "refused": str(refusal)})

    def count(self, reading: _Reading) -> None:
        with self._lock:
            self._ledger.record(reading.id, reading.reply.tokens, reading.model)
            self._ledger.complete = True
            if reading.is_side:
                self._side_requests.add(reading.id)
            self._usage = usage_in(self._ledger, len(self._side_requests))

    def close(self, reading: _Reading, failure: Stop | None) -> None:
        with self._lock:
            self._open.discard(reading)
            reply, counted = reading.reply, self._ledger.request_usage(reading.id)
            if reply.form != "count":
                self.failure = failure or (None if reply.finished else self.failure)
                self._cut_short |= reading.status == 200 and not reply.finished
            self._write(
                {
                    "path": reading.path,
                    "status": reading.status,
                    "seconds": round(time.monotonic() - reading.started, 3),
                    "model": reading.model,
                    "counted": reading.is_counted,
                    "side": reading.is_side,
                    "tokens": reply.tokens and asdict(reply.tokens),
                    "cost_usd": counted and counted.cost_usd,
                    **({"error": failure.detail} if failure else {}),
                }
            )

    def _is_short(self) -> bool:
        return self._usage.partial or self._cut_short

    def _spent(self, is_side: bool) -> Stop | None:
        limits, usage = self._cell.limits, self._usage
        if not is_side and limits.max_turns is not None and (usage.turns or 0) >= limits.max_turns:
            detail = f"it hit the turn limit of {limits.max_turns}"
            return Stop(ending=Ending.TURN_LIMIT, detail=detail)
        if limits.cost_usd is not None and (usage.cost_usd or 0) >= limits.cost_usd:
            detail = f"it hit the cost limit of ${limits.cost_usd:g}"
            return Stop(ending=Ending.COST_LIMIT, detail=detail)
        return None

    def _write(self, entry: Mapping[str, object]) -> None:
        # A full disk must not end a paid run.
        with suppress(OSError), self._log.open("a", encoding="utf-8") as log:
            log.write(json.dumps({"at": now(), **entry}) + "\n")


class _Reading:
    def __init__(
        self,
        meter: CellMeter,
        id: str,
        form: Format,
        path: str,
        body: Mapping[str, Any],
        *,
        is_side: bool,
    ) -> None:
        self.id, self.path, self.started = id, brief(path), time.monotonic()
        self.status: int | None = None
        self.is_counted, self.is_side = False, is_side
        in_path = re.search("/models/(.+):", path)
        self._asked = brief(in_path[1] if in_path else text(body.get("model")))
        # A stream of chat completions tells its usage only when asked.
        wants_usage = table(body.get("stream_options")).get("include_usage")
        self.reply = Reply(
            form, hides_usage=form == "chat" and body.get("stream") is True and not wants_usage
        )
        self._meter, self._error = meter, b""
        self._counted_tokens: object = None

    @property
    def model(self) -> str | None:
        return self.reply.model or self._asked or None

    @property
    def may_be_turn(self) -> bool:
        return self.reply.form != "count" and not (self.is_counted or self.is_side)

    def rewrite(self, body: bytes) -> bytes:
        if not self.reply.hides_usage:
            return body
        request = json.loads(body)
        options = {**table(request.get("stream_options")), "include_usage": True}
        return json.dumps({**request, "stream_options": options}).encode()

    def begin(self, status: int, content_type: str) -> None:
        self.status, self.reply.is_stream = status, "event-stream" in content_type

    def feed(self, data: bytes) -> bytes:
        self._meter.heard_at = pause_clock().running_time()
        if self.status != 200:
            self._error += data
            return data
        passed = self.reply.feed(data)
        if self.reply.finished:  # before the client can see it, and ask again
            self._count()
        return passed

    def close(self, problem: str | None) -> None:
        if self.reply.tokens:
            self._count()
        self._meter.close(self, self._failure(problem))

    def _count(self) -> None:
        is_new = not self.is_counted or self._counted_tokens != self.reply.tokens
        if is_new and self.reply.form != "count":
            self.is_counted, self._counted_tokens = True, self.reply.tokens
            self._meter.count(self)

    def _failure(self, problem: str | None) -> Stop | None:
        if self.status is None:
            return provider_error(None, problem) if problem else None
        if self.status != 200 or self.reply.error:
            body = self.reply.error or self._error.decode(errors="replace")
            details = table(parse(body).get("error"))
            if not details:
                return error_in_body(self.status, body)
            return request_failure(details, self.status).stop
        return BROKE_OFF if problem and not self.reply.finished else None
