"""Finds the step of a script that answers a request.

The place in the script is read from the conversation itself: the id of each tool call names the
step that made it. So one script serves any number of conversations at once.
"""

from __future__ import annotations

import itertools
import re
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from pytest_retort.errors import RetortError
from pytest_retort.testing import tools
from pytest_retort.testing.apis.protocol import Answer, Question, ToolUse
from pytest_retort.testing.script import (
    Call,
    Drop,
    Fail,
    Hang,
    PlaySolution,
    Refuse,
    Reply,
    Say,
    ScriptStep,
    Shell,
    Subagent,
    Write,
    usage_at,
)

_CALL_ID = re.compile(r"s(\d+)p(\d+)n")
_SUBAGENT = re.compile(r"Follow script (\d+)\.")


class ScriptPlayer:
    def __init__(self, script: Sequence[ScriptStep]) -> None:
        self._scripts = [script]
        for each in self._scripts:  # grows as it goes, and so takes in nested ones
            self._scripts += [step.script for step in each if isinstance(step, Subagent)]
        self._failures: Counter[tuple[int, int]] = Counter()
        self._serial = itertools.count(1)
        self._lock = threading.Lock()

    def play(self, question: Question) -> Answer | Fail | Refuse | Drop | Hang:
        with self._lock:
            script, place, step = self._step_for(question)
            serial = next(self._serial)
        if not isinstance(step, Reply):
            return step
        try:
            text, calls = self._content(step, question)
        except tools.NoSuchTool as error:
            return Fail(400, f"the scripted model has {error}")
        except RetortError as error:
            return Fail(400, f"the scripted model has nothing to play: {error}")
        return Answer(
            id=f"{serial:04}",
            model=step.answered_by or question.model,
            text=text,
            calls=tuple(
                replace(call, id=f"call_s{script}p{place}n{serial}x{index}")
                for index, call in enumerate(calls)
            ),
            usage=(step.usage or usage_at(place)) if step.reports_usage else None,
            ends=step.ends,
            delay=step.delay,
            stream_seconds=step.stream_seconds,
        )

    def _step_for(self, question: Question) -> tuple[int, int, ScriptStep]:
        named = [int(number) for number in _SUBAGENT.findall(question.prompt)]
        script = named[-1] if named and named[-1] < len(self._scripts) else 0
        made = _CALL_ID.findall(" ".join(question.call_ids))
        place = max((int(at) + 1 for number, at in made if int(number) == script), default=0)
        for step in self._scripts[script][place:]:
            self._failures[script, place] += isinstance(step, Fail | Drop)
            if not isinstance(step, Fail | Drop) or step.times is None:
                return script, place, step
            if self._failures[script, place] <= step.times:
                return script, place, step
            place += 1
        return script, place, Say()

    def _content(self, step: Reply, question: Question) -> tuple[str, list[ToolUse]]:
        if isinstance(step, Say):
            return step.text, []
        if not question.tools:  # a question on the side, such as for a title
            return "OK", []
        match step:
            case Shell():
                return "", tools.shell(question, step.command)
            case Write():
                return f"Writing {', '.join(step.files)}.", tools.write(question, step.files)
            case Call():
                freeform = step.name in ("exec", "apply_patch")
                return "", [ToolUse(name=step.name, arguments=step.arguments, freeform=freeform)]
            case Subagent():
                number = [id(script) for script in self._scripts].index(id(step.script))
                return "", tools.delegate(question, f"Follow script {number}.")
            case PlaySolution():
                from pytest_retort.testing.solutions import solution_command

                command = solution_command(step, question.prompt)
                return f"Writing the solution {step.name}.", tools.shell(question, command)
        raise TypeError(f"{step!r} is not a step of a script")
