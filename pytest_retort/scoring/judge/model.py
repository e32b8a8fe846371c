"""Asks the judge until its answer can be read, and counts what every try cost."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from pytest_retort.agents.logs.redact import Redactor
from pytest_retort.errors import BenchError
from pytest_retort.scoring.judge.blind import Blindfold
from pytest_retort.scoring.judge.connection import JudgeConnection, judge_connection
from pytest_retort.scoring.judge.exhibits import exhibits_of
from pytest_retort.scoring.judge.prompts import coverage_prompt, verdicts_prompt
from pytest_retort.scoring.judge.protocol import Answer, JudgeFailed, Question
from pytest_retort.scoring.judge.replies import Unreadable, read_uncovered, read_verdicts
from pytest_retort.values.attempt import Attempt, Ending, Usage
from pytest_retort.values.cell import Cell
from pytest_retort.values.score import Judgement
from pytest_retort.values.task import Requirement
from pytest_retort.workspace.layout import Workspace

T = TypeVar("T")

TRIES = 3
ROOM = 400_000  # characters of work
ROOM_FOR_A_TOKEN = 2  # of a profile's context_length: about half of the context is then left
LONGEST_LAST_MESSAGE = 8_000
HOPELESS = (Ending.LOGIN, Ending.UNKNOWN_MODEL, Ending.QUOTA)
SUMMED = (
    *("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "turns"),
    *("cost_usd", "reported_cost_usd", "priced_cost_usd"),
)


class ModelJudge:
    """A `Judge`, for one question."""

    def __init__(
        self,
        connection: JudgeConnection,
        cell: Cell,
        workspace: Workspace,
        logs: Path,
        redactor: Redactor,
    ) -> None:
        self._connection, self._cell, self._workspace = connection, cell, workspace
        self._logs, self._redactor = logs, redactor
        self._tries: list[Attempt] = []
        self._left_out: tuple[str, ...] = ()
        length = connection.settings.profile.options.get("context_length")
        self._room = min(ROOM, int(length) * ROOM_FOR_A_TOKEN) if length else ROOM
        self.hopeless: str | None = None  # why the next cell would fare no better

    def __call__(self, question: Question) -> Answer:
        requirements = question.requirements
        task_text = "\n".join([question.prompt, *(each.text for each in requirements)])
        blindfold = Blindfold(self._cell.model, task_text)
        said = blindfold.mask(question.last_message[:LONGEST_LAST_MESSAGE])

        def prompt() -> str:
            tooling = self._workspace.tooling_paths
            exhibits = exhibits_of(question.work, tooling, blindfold, self._room)
            self._left_out = exhibits.left_out
            return verdicts_prompt(question.prompt, requirements, exhibits, said)

        ids, model = [each.id for each in requirements], self._connection.settings.model
        answer = self._ask(prompt, lambda reply: read_verdicts(reply, ids, model))
        return replace(answer, judgement=self.record(answer.judgement))

    def uncovered(self, requirements: Sequence[Requirement]) -> tuple[str, ...]:
        """What the task's prompt asks for, and no requirement covers."""
        prompt = coverage_prompt(self._cell.task.prompt, requirements)
        return self._ask(lambda: prompt, read_uncovered)

    def record(self, judgement: Judgement | None = None) -> Judgement:
        """With the last reply, what was left out, and the cost of all tries."""
        replies = [each.last_message for each in self._tries if each.last_message]
        return replace(
            judgement or Judgement(model=self._connection.settings.model),
            reply=replies[-1] if replies else "",
            left_out=self._left_out,
            usage=total_usage([each.usage for each in self._tries]),
        )

    def _ask(self, prompt: Callable[[], str], read: Callable[[str], T]) -> T:
        problem = reminder = ""
        while len(self._tries) < TRIES and not self.hopeless:
            attempt = self._try(self._redactor.text(prompt()) + reminder)
            if attempt.ending == Ending.FINISHED:
                try:
                    return read(attempt.last_message)
                except Unreadable as error:
                    problem = f"its reply could not be read: {error}"
                    reminder = f"\nAn earlier answer could not be used, since {error}.\n"
                    continue
            problem = attempt.detail
            if attempt.ending == Ending.CONTEXT_FULL:
                self._room = min(self._room, len(prompt())) // 2
            elif attempt.ending in HOPELESS:
                self.hopeless = f"The judge cannot run: {problem}"
        tries = f"{len(self._tries)} {'try' if len(self._tries) == 1 else 'tries'}"
        raise JudgeFailed(f"the judge gave no answer in {tries}: {problem}", self.record())

    def _try(self, prompt: str) -> Attempt:
        try:
            attempt = self._connection.ask(prompt, self._workspace, self._logs)
        except (BenchError, OSError) as error:
            raise JudgeFailed(str(error), self.record() if self._tries else None) from error
        if attempt.keyboard_interrupt:
            raise KeyboardInterrupt
        self._tries.append(attempt)
        return attempt


def judge_for(
    cell: Cell, workspace: Workspace, folder: Path, redactor: Redactor | None = None
) -> ModelJudge | None:
    """`folder` is the run's. `redactor` keeps a key that was left in the work from the judge."""
    connection = judge_connection(cell)
    logs = folder / "scoring" / "judge"
    return (
        ModelJudge(connection, cell, workspace, logs, redactor or Redactor(()))
        if connection
        else None
    )


def total_usage(parts: Sequence[Usage]) -> Usage:
    """A try that was refused used nothing, which must not turn an unknown sum into 0."""
    used = [part for part in parts if part.tokens]
    unknown = [part for part in parts if part.tokens is None]
    if not used:
        return next(iter([*unknown, *parts]), Usage())
    sums: dict[str, Any] = {}
    for name in SUMMED:
        values = [getattr(part, name) for part in used]
        sums[name] = None if None in values else sum(values)
    return replace(used[-1], **sums, partial=bool(unknown) or any(part.partial for part in parts))
