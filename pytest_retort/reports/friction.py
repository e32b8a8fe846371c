"""Steps that the harness made the agent pay for, and that recur across stacks."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pytest_retort.reports.document import Column, Document, Sentence, Shown, Table
from pytest_retort.reports.figures import count, dollars, plural
from pytest_retort.reports.steps import agent_steps, clip, command_of
from pytest_retort.store.cells import CellResult, Stack
from pytest_retort.values.attempt import Step, ToolCall
from pytest_retort.values.run import Run

PROGRAM = r"([\w.+-]{1,60})"
NOT_FOUND = [
    re.compile(rf"command not found: {PROGRAM}\s*$", re.MULTILINE),  # zsh
    re.compile(rf"(?:^|: ){PROGRAM}: command not found", re.MULTILINE),  # bash
    re.compile(rf"sh: (?:\d+: )?{PROGRAM}: not found"),  # dash, busybox
    re.compile(rf"^(?:\S*env|make(?:\[\d+\])?): ['‘]?{PROGRAM}['’]?: No such file", re.MULTILINE),
]
INSTALL = re.compile(r"\b(?:install|add|ci|get|sync)\b")
REFUSED = re.compile(
    r"externally-managed-environment|EACCES|Permission denied|Read-only file system"
    r"|are you root\?|Could not open lock file|No module named pip"
)
PORT_IN_USE = re.compile(r"address already in use|EADDRINUSE|port \d+ is (?:already )?in use", re.I)

COLUMNS = [
    Column("friction", "friction"),
    Column("steps", "steps", count),
    Column("runs", "runs", count),
    Column("stacks", "stacks", count),
    Column("cost_usd", "cost", dollars),
    Column("example", "example"),
    Column("run", "seen in"),
]
HOST_COLUMNS = [
    Column("host", "refused host"),
    Column("requests", "requests", count),
    *(column for column in COLUMNS if column.key in ("runs", "stacks", "run")),
]


@dataclass(frozen=True)
class FailedStep:
    run_id: str
    stack: Stack
    example: str
    cost_usd: float | None


def friction_of(call: ToolCall) -> str | None:
    if call.denied:
        return f"denied tool: {clip(call.name, 40)}"
    if call.kind != "shell":
        return None  # a file that merely mentions an error is none
    # Plain searches go first: a report passes over all the output of every run.
    output = call.output
    for pattern in NOT_FOUND if "not found" in output or "No such file" in output else ():
        if match := pattern.search(output):
            return f"command not found: {match[1]}"
    if INSTALL.search(call.target) and REFUSED.search(output):
        return "refused install"
    is_suspect = "in use" in output or "INUSE" in output
    return "port in use" if is_suspect and PORT_IN_USE.search(output) else None


def friction_document(results: Sequence[CellResult]) -> Document:
    return [*_in_transcripts(results), *_refused_hosts(results)]


def _refused_hosts(results: Sequence[CellResult]) -> Document:
    found: dict[str, list[tuple[Stack, Run]]] = defaultdict(list)
    for result in results:
        for run in result.runs:
            for host in run.refused_hosts:
                found[host].append((result.stack, run))
    rows: list[dict[str, object]] = [
        {
            "host": host,
            "requests": sum(run.refused_hosts[host] for _, run in refusals),
            "runs": len(refusals),
            "stacks": stacks,
            "run": refusals[0][1].id,
        }
        for host, refusals in sorted(found.items(), key=lambda pair: (-len(pair[1]), pair[0]))
        if (stacks := len({stack for stack, _ in refusals})) > 1
    ]
    if not rows:
        return []
    hosts = [str(row["host"]) for row in rows]
    mode = found[hosts[0]][0][1].network
    return [
        Sentence(
            "More than one stack was refused these hosts, which points at the harness. Allow "
            "those that do not hold the answer: "
            f"network: {{mode: {mode}, allow: {json.dumps(hosts)}}}"
        ),
        Table("refused_hosts", HOST_COLUMNS, rows),
    ]


def _in_transcripts(results: Sequence[CellResult]) -> Document:
    found = defaultdict(list)
    transcripts = 0
    for result in results:
        for run in result.runs:
            steps = agent_steps(run)
            transcripts += bool(steps)
            for friction, failure in _failed_steps(run, result.stack, steps):
                found[friction].append(failure)
    if not transcripts:
        return [Sentence("No run has a transcript, so friction cannot be looked for.")]
    rows = [
        _row(friction, failures)
        for friction, failures in sorted(found.items(), key=lambda pair: -len(pair[1]))
        if len({failure.stack for failure in failures}) > 1
    ]
    if not rows:
        return [
            Sentence(f"No friction recurs across stacks in {plural(transcripts, 'transcript')}.")
        ]
    return [
        Sentence(
            f"In {plural(transcripts, 'transcript')}, these steps failed alike for more than one "
            "stack, which points at the harness. Each costs one more request: its own cost where "
            "the log has it, and otherwise the run's mean."
        ),
        Table("friction", COLUMNS, rows),
    ]


def _failed_steps(
    run: Run, stack: Stack, steps: Sequence[Step]
) -> Iterator[tuple[str, FailedStep]]:
    for step in steps:
        calls = {friction: call for call in step.tool_calls if (friction := friction_of(call))}
        cost = step.usage.cost_usd if step.usage else None
        if cost is None and run.cost_usd is not None:
            cost = run.cost_usd / (run.turns or len(steps))
        for friction, call in calls.items():
            share = None if cost is None else cost / len(calls)
            yield friction, FailedStep(run.id, stack, clip(command_of(call), 50), share)


def _row(friction: str, failures: Sequence[FailedStep]) -> dict[str, object]:
    costs = [failure.cost_usd for failure in failures if failure.cost_usd is not None]
    cost = sum(costs) if costs else None
    is_whole = len(costs) in (0, len(failures))
    return {
        "friction": friction,
        "steps": len(failures),
        "runs": len({failure.run_id for failure in failures}),
        "stacks": len({failure.stack for failure in failures}),
        "cost_usd": cost if is_whole else Shown(cost, f"≥ {dollars(cost)}"),
        "example": failures[0].example,
        "run": failures[0].run_id,
    }
