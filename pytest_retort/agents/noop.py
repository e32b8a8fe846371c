"""The `noop` agent: it does nothing, so a task that it passes is broken."""

from __future__ import annotations

import time

from pytest_retort.agents.driving.settings import refuse_model_settings
from pytest_retort.agents.logs.raw import LOG_NAME
from pytest_retort.agents.protocol import Agent, Job, Readiness
from pytest_retort.values.attempt import Attempt, Step, Usage
from pytest_retort.values.cell import Cell

NOTHING_USED = Usage(
    input_tokens=0,
    cached_tokens=0,
    cache_write_tokens=0,
    output_tokens=0,
    turns=0,
    cost_usd=0.0,
    cost_source="free",
)


class Noop(Agent):
    name = "noop"
    takes_model = False

    def resolve(self, cell: Cell) -> Cell:
        refuse_model_settings(cell)
        return cell

    def inspect(self, cell: Cell) -> Readiness:
        return Readiness(calls_model=False)

    def run(self, job: Job) -> Attempt:
        started = time.monotonic()
        message = f"{self.act(job)} No model was called."
        seconds = time.monotonic() - started
        (job.folder / LOG_NAME).write_text(f"{message}\n", encoding="utf-8")
        return Attempt(
            duration_seconds=seconds,
            usage=NOTHING_USED,
            last_message=message,
            steps=(Step(message=message),),
        )

    def act(self, job: Job) -> str:
        """Do the work, and say what was done."""
        return "Changed nothing."


def pytest_retort_agents() -> list[Agent]:
    return [Noop()]
