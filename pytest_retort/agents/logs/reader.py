"""What is known of a run from its log, live or long afterwards."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from pytest_retort.agents.costs.ledger import Ledger
from pytest_retort.agents.logs.errors import brief, error_in_body
from pytest_retort.agents.logs.events import Event, events_in, text, whole
from pytest_retort.agents.logs.steps import StepRecorder
from pytest_retort.values.attempt import Ending, Price, Step, Stop, Usage

INTERRUPTED = Stop(ending=Ending.INTERRUPTED, detail="the agent was interrupted")
OUT_OF_TURNS = Stop(ending=Ending.TURN_LIMIT, detail="it hit the turn limit")
CONTEXT_FULL = Stop(ending=Ending.CONTEXT_FULL, detail="the model's context is full")


class LogReader:
    """One subclass a log format. It fills `ledger`, `steps` and the attributes below."""

    gives_result: ClassVar[bool] = True  # the log says when the agent is done

    def __init__(self, model: str | None = None, prices: Mapping[str, Price] | None = None):
        self.ledger = Ledger(model, prices)
        self.steps = StepRecorder()
        self.done = False  # it gave its result, and has no more work in hand
        self.awaits_tasks = False  # done for now, but a background task will wake it
        self.ending: Stop | None = None  # why it ended, if not by finishing
        self.retrying: Stop | None = None  # the provider's last error, until a reply comes
        self.fatal: Stop | None = None  # why it is no use letting it go on
        self.last_message = ""

    @classmethod
    def recognises(cls, event: Event) -> bool:
        """Whether only a log of this format has such an event."""
        return False

    def read(self, event: Event) -> None:
        """Take in one JSON line. Its shape is not to be trusted: use the `events` helpers."""

    def feed(self, block: bytes) -> None:
        for event in events_in(block):
            self.read(event)

    def read_response(self, event: Event) -> None:
        """Take in a line of `addons/responses.js`."""
        if "error" in event:
            self.retrying = error_in_body(whole(event.get("status")), text(event["error"]))
        elif event.get("whole"):
            self.retrying = None

    def read_errors(self, block: bytes) -> None:
        """Take in whole lines of stderr."""

    def for_the_log(self, block: bytes) -> bytes:
        """The part of these lines that is worth keeping."""
        return block

    def usage(self) -> Usage:
        return self.ledger.usage()

    def transcript(self) -> tuple[Step, ...]:
        return self.steps.finished(self.ledger.request_usage)

    def ending_at(self, exit_code: int | None) -> Stop | None:
        """Why an agent that ended by itself is not to be judged on its work, if it is not."""
        calls = self.steps.calls()
        if self.fatal:
            return self.fatal
        if self.ending is None and calls and all(call.denied for call in calls):
            detail = f"every tool call was denied: {brief(calls[0].output)}"
            return Stop(ending=Ending.BROKEN, detail=detail)
        return self.ending


def refusal(event: Event) -> Stop:
    """The ending for an event by which our plugin in a CLI says why the run is not to start."""
    return Stop(ending=Ending.BROKEN, detail=brief(text(event.get("message"))))
