"""Reads a reply of any of the four APIs as it passes: its tokens, its model and how it ended."""

from __future__ import annotations

import json
from dataclasses import dataclass

from pytest_retort.agents.costs.models import FAST
from pytest_retort.agents.costs.prices import Tokens
from pytest_retort.agents.costs.tokens import gemini_tokens, openai_tokens, updated_tokens
from pytest_retort.agents.logs.events import Event, count, parse, table, tables, text

LONGEST_EVENT = 32 * 2**20


@dataclass
class Reply:
    form: str
    is_stream: bool = False
    hides_usage: bool = False  # we asked for its last event, which the client does not expect
    model: str = ""
    tokens: Tokens | None = None
    finished: bool = False
    error: str = ""  # one inside a reply that began well
    _rest: bytes = b""

    def feed(self, data: bytes) -> bytes:
        """What to pass on. The last piece is empty."""
        if not self.is_stream:
            self._rest = self._rest + data if len(self._rest) < LONGEST_EVENT else self._rest
            if not data:
                self._read_whole()
            return data
        lines = (self._rest + data).splitlines(keepends=True)
        is_cut = data and not data.endswith(b"\n") and len(lines[-1]) < LONGEST_EVENT
        self._rest = lines.pop() if is_cut else b""
        kept = [line for line in lines if self._read_line(line)]
        return b"".join(kept) if self.hides_usage else data

    def _read_whole(self) -> None:
        # Without `alt=sse`, Gemini streams one JSON list.
        for event in tables(parse(b'{"all": [%s]}' % self._rest.strip().strip(b"[]")).get("all")):
            self._read({"message": event, "response": event, **event})
        self._rest, self.finished = b"", not self.error

    def _read_line(self, line: bytes) -> bool:
        """Whether the client expects it."""
        if not line.startswith(b"data:"):
            return True
        self._read(event := parse(line[5:]))
        return not (event.get("usage") and not event.get("choices"))

    def _read(self, event: Event) -> None:
        if error := event.get("error") or table(event.get("response")).get("error"):
            self.error = json.dumps({"error": error})
        elif event.get("type") == "error":
            self.error = json.dumps(event)
        getattr(self, f"_read_{self.form}")(event)

    def _read_count(self, event: Event) -> None:
        """To count tokens costs nothing."""

    def _read_messages(self, event: Event) -> None:
        message = table(event.get("message"))
        usage = table(message.get("usage") or event.get("usage"))
        self.tokens = updated_tokens(self.tokens, usage)
        if model := text(message.get("model")):
            self.model = model + (FAST if usage.get("speed") == "fast" else "")
        self.finished |= bool(table(event.get("delta")).get("stop_reason"))

    def _read_responses(self, event: Event) -> None:
        response = table(event.get("response"))
        usage = table(response.get("usage"))
        self.model = text(response.get("model")) or self.model
        self.tokens = openai_tokens(usage, "input_tokens", "output_tokens") or self.tokens
        self.finished |= event.get("type") in ("response.completed", "response.incomplete")

    def _read_chat(self, event: Event) -> None:
        usage = table(event.get("usage"))
        self.model = text(event.get("model")) or self.model
        self.tokens = openai_tokens(usage, "prompt_tokens", "completion_tokens") or self.tokens
        self.finished |= any(each.get("finish_reason") for each in tables(event.get("choices")))

    def _read_gemini(self, event: Event) -> None:
        self.model = text(event.get("modelVersion")) or self.model
        if "promptTokenCount" in (usage := table(event.get("usageMetadata"))):
            parts = ("prompt", "cachedContent", "toolUsePrompt", "candidates", "thoughts")
            self.tokens = gemini_tokens(*(count(usage.get(f"{part}TokenCount")) for part in parts))
        self.finished |= any(each.get("finishReason") for each in tables(event.get("candidates")))
