"""What is known of a run from its log, live or long afterwards."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from pytest_retort.agents.costs.ledger import Ledger
from pytest_retort.agents.logs.events import Event, events_in, text
from pytest_retort.agents.logs.steps import StepRecorder
from pytest_retort.values.attempt import Ending, Price, Step, Stop, Usage

LONGEST_DETAIL = 300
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
        self.ending: Stop | None = None  # why it ended, if not by finishing
        self.retrying: Stop | None = None  # the provider's trouble that it is waiting out
        self.fatal: Stop | None = None  # why it is no use letting it go on
        self.retry_at: float | None = None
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


def provider_error(status: int | None, message: str) -> Stop:
    """The ending for a provider's HTTP status. None is a request that got no answer."""
    if status in (401, 403):
        ending, what = Ending.LOGIN, "the login or key was refused"
    elif status == 402:
        ending, what = Ending.QUOTA, "the account has no credit"
    elif status == 404:
        ending, what = Ending.UNKNOWN_MODEL, "the provider does not know the model"
    elif status == 429:
        ending, what = Ending.RATE_LIMIT, "the provider's rate limit was reached"
    elif status is None:
        ending, what = Ending.OUTAGE, "the provider could not be reached"
    elif status == 408 or status >= 500:
        ending, what = Ending.OUTAGE, "the provider is out of service"
    else:
        ending, what = Ending.BROKEN, "the provider refused the request"
    return Stop(ending=ending, detail=f"{what}: {brief(message) or f'HTTP {status}'}")


def quota_used_up(message: str) -> Stop:
    return Stop(ending=Ending.QUOTA, detail=f"the quota is used up: {brief(message)}")


def refusal(event: Event) -> Stop:
    """The ending for an event by which our plugin in a CLI says why the run is not to start."""
    return Stop(ending=Ending.BROKEN, detail=brief(text(event.get("message"))))


def brief(message: str) -> str:
    return " ".join(message[: LONGEST_DETAIL * 4].split())[:LONGEST_DETAIL]
