"""What a transcript shows at a glance: its habits, and the condensed log."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from pytest_retort.agents.logs.saved import read_log
from pytest_retort.agents.logs.transcript import read_steps
from pytest_retort.reports.document import Document, Heading, Lines, Sentence
from pytest_retort.reports.figures import plural
from pytest_retort.store.folder import RunFolder
from pytest_retort.values.attempt import Step, ToolCall
from pytest_retort.values.run import Run

LABELS = {"shell": "Bash", "subagent": "Agent", "mcp": None, "other": None}  # None: the tool's name
SHELL_WRAPPER = re.compile(r"\S*sh -l?c (['\"]?)(.*)\1", re.DOTALL)
# Agents that have no tool for reading, or for writing, use the shell for it.
SHELL_READ = re.compile(r"(?:^|[;&]\s*)(?:cat|head|tail|nl|sed -n|rg|grep)\s")
SHELL_WRITE = re.compile(r"\b(?:cat\s[^|;&\n>]*(?<!\d)>|cat\s>|tee\s|sed -i|apply_patch)")
TEST_SUMMARY = re.compile(r"\b\d+ (?:passed|failed|passing|failing|tests?)\b|^(?:ok|FAIL)\b")
SUMMARY_WORD = re.compile("pass|fail|test|ok|FAIL")
WORKSPACE_FOLDER = re.compile(r"(?<![\w.:/])(?:/[\w.@+-]+)*?/work(?:space)?/")
MOST_FAILED_COMMANDS = 10


def agent_steps(run: Run) -> list[Step]:
    return [step for step in all_steps(run) if step.source == "agent"]


def all_steps(run: Run) -> Sequence[Step]:
    folder = RunFolder(run.folder) if run.has_log and run.folder else None
    return read_steps(folder.trajectory) if folder and folder.holds(folder.trajectory) else ()


def steps_so_far(run: Run) -> Sequence[Step]:
    """Of an agent that is still at work, and so has only its raw log."""
    folder = RunFolder(run.folder) if run.status == "running" and run.folder else None
    is_there = folder and folder.log.is_file() and folder.holds(folder.log)
    return read_log(folder.log, model=run.model)[0] if folder and is_there else ()


def tool_mix(steps: Sequence[Step]) -> Counter[str]:
    return Counter(label_of(call) for step in steps for call in step.tool_calls)


def failed_commands(steps: Sequence[Step]) -> list[ToolCall]:
    calls = (call for step in steps for call in step.tool_calls)
    return [call for call in calls if call.kind == "shell" and has_failed(call)]


def clip(text: str, longest: int) -> str:
    line = " ".join(text[: longest * 20].split())
    return line if len(line) <= longest else line[: longest - 1] + "…"


def habits(steps: Sequence[Step]) -> Document:
    calls = [call for step in steps for call in step.tool_calls]
    if not calls:
        return []
    mix = ", ".join(f"{n:,} {label}" for label, n in tool_mix(steps).most_common())
    failed = failed_commands(steps)
    subagents = max(
        sum(call.kind == "subagent" for call in calls),
        len({step.subagent for step in steps if step.subagent}),
    )
    document: Document = [
        Sentence(
            f"{plural(len(calls), 'tool call')}: {mix}. {_reads_before_editing(calls)}; "
            f"{plural(len(failed), 'failed command')}; {plural(subagents, 'subagent')}."
        )
    ]
    if failed:
        lines = _shortened([_call_line(call) for call in failed], MOST_FAILED_COMMANDS)
        document += [Heading("Failed commands", 3), Lines("failed_commands", lines)]
    return document


def condensed_log(steps: Sequence[Step], most: int | None) -> Lines:
    return Lines("log", _shortened(list(_log_lines(steps)), most))


def command_of(call: ToolCall) -> str:
    wrapped = SHELL_WRAPPER.fullmatch(call.target)
    return wrapped[2] if wrapped else call.target


def _log_lines(steps: Sequence[Step]) -> Iterator[str]:
    for step in steps:
        indent = "  | " if step.subagent else ""
        if step.message.strip():
            yield f'{indent}[Text] "{clip(step.message, 110)}"'
        for call in step.tool_calls:
            yield indent + _call_line(call)


def _shortened(lines: list[str], most: int | None) -> list[str]:
    """The start and the end are what a reader looks for."""
    if most is None or len(lines) <= most:
        return lines
    half = most // 2
    return [*lines[:half], f"… {plural(len(lines) - 2 * half, 'line')} left out …", *lines[-half:]]


def label_of(call: ToolCall) -> str:
    return LABELS.get(call.kind, call.kind.capitalize()) or clip(call.name, 40)


def has_failed(call: ToolCall) -> bool:
    return call.failed or call.denied or bool(call.exit_code)


def target_of(call: ToolCall, longest: int) -> str:
    return clip(WORKSPACE_FOLDER.sub("", clip(command_of(call), 400)), longest)


def outcome_of(call: ToolCall) -> str:
    if call.denied:
        return "denied"
    outcome = _gist(call.output) if call.kind == "shell" or call.failed else ""
    if has_failed(call):
        status = f"exit {call.exit_code}" if call.exit_code else "failed"
        return f"{status}: {outcome}" if outcome else status
    return outcome


def _call_line(call: ToolCall) -> str:
    line, outcome = f"[{label_of(call)}] {target_of(call, 80)}".rstrip(), outcome_of(call)
    return f"{line} -> {outcome}" if outcome else line


def _gist(output: str) -> str:
    """A test runner's summary, or else the last line."""
    lines = [line.strip("= \t") for line in output[-2000:].splitlines() if line.strip("= \t")]
    likely = (line for line in reversed(lines) if SUMMARY_WORD.search(line))  # a far quicker test
    return clip(next(filter(TEST_SUMMARY.search, likely), lines[-1] if lines else ""), 70)


def _reads_before_editing(calls: Sequence[ToolCall]) -> str:
    reads = 0
    for call in calls:
        command = clip(command_of(call), 400) if call.kind == "shell" else ""
        if call.kind in ("write", "edit") or SHELL_WRITE.search(command):
            return f"{plural(reads, 'read')} before the first edit"
        reads += call.kind == "read" or bool(SHELL_READ.search(command))
    return f"{plural(reads, 'read')} and no edit"
