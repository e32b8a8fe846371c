"""The loop's raw log: JSON lines. The live run is counted from the very lines that it writes."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path

from pytest_retort.agents.costs.prices import Tokens
from pytest_retort.agents.logs.events import Event, count, table, tables, text, whole
from pytest_retort.agents.logs.raw import RawLog
from pytest_retort.agents.logs.reader import LogReader
from pytest_retort.agents.logs.redact import Redactor
from pytest_retort.agents.logs.steps import ToolKinds
from pytest_retort.agents.sdk.conversation import Reply, RequestedCall, ToolResult
from pytest_retort.values.attempt import Price
from pytest_retort.values.run import now

TOOLS = ToolKinds(
    shell={"shell": "command"},
    read={"read": "path"},
    write={"write": "path"},
    edit={"edit": "path"},
)


class LoopLog(LogReader):
    def __init__(self, model: str | None = None, prices: Mapping[str, Price] | None = None):
        super().__init__(model, prices)
        self._broken_off = False

    @classmethod
    def recognises(cls, event: Event) -> bool:
        return event.get("type") == "loop_start"

    def read(self, event: Event) -> None:
        match event.get("type"):
            case "request":
                self.ledger.complete = False
            case "reply":
                self._reply(event)
            case "broken_off":
                # Paid for in part, but no turn of the model's.
                self._count(event)
                self._broken_off = True
            case "trouble":
                self.ledger.complete = not self._broken_off
            case "result":
                self.steps.answer(
                    text(event.get("call")),
                    text(event.get("output")),
                    failed=bool(event.get("failed")),
                    exit_code=whole(event.get("exit_code")),
                )

    def _count(self, event: Event) -> None:
        counts = table(event.get("tokens"))
        tokens = Tokens(**{kind.name: count(counts.get(kind.name)) for kind in fields(Tokens)})
        self.ledger.record(str(event.get("request")), tokens, text(event.get("model")))

    def _reply(self, event: Event) -> None:
        self._count(event)
        self.ledger.note_main(text(event.get("model")))
        self.ledger.stated_turns = (self.ledger.stated_turns or 0) + 1
        self.ledger.complete = not self._broken_off
        step, said = str(event.get("request")), text(event.get("text"))
        model, timestamp = text(event.get("model")) or None, text(event.get("time")) or None
        self.steps.say(step, said, model=model, timestamp=timestamp)
        self.last_message = said or self.last_message
        for call in tables(event.get("calls")):
            self.steps.call(
                step, TOOLS.call(call.get("id"), call.get("name"), call.get("arguments"))
            )


class LogWriter:
    """Writes the log, and gives each line to its reader."""

    def __init__(self, folder: Path, reader: LoopLog, redactor: Redactor) -> None:
        self.reader, self._redactor = reader, redactor
        self._file = RawLog(folder)
        self._request = 0

    def write(self, kind: str, **details: object) -> None:
        event = self._redactor.value({"type": kind, "time": now(), **details})
        self.reader.read(event)
        self._file.write(json.dumps(event).encode() + b"\n")

    def request(self) -> None:
        self._request += 1
        self.write("request", request=self._request)

    def reply(self, reply: Reply) -> None:
        calls = [
            {"id": self._id(number), "name": call.name, "arguments": _arguments(call)}
            for number, call in enumerate(reply.calls)
        ]
        self.write(
            "reply" if reply.end else "broken_off",
            request=self._request,
            model=reply.model,
            end=reply.end,
            tokens=reply.tokens and vars(reply.tokens),
            text=reply.text,
            calls=calls,
        )

    def result(self, number: int, result: ToolResult) -> None:
        """For the last reply's call of this number."""
        self.write("result", call=self._id(number), **vars(result))

    def close(self) -> None:
        self._file.close()

    def _id(self, number: int) -> str:
        """Our own, since some local servers use one id for every call."""
        return f"call_{self._request}_{number + 1}"


def _arguments(call: RequestedCall) -> Event:
    arguments = call.arguments
    return {"malformed": call.text} if arguments is None else arguments
