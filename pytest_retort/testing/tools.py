"""Turns a script's neutral steps into calls of the tools that an agent offers."""

from __future__ import annotations

import json
import shlex
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import PurePosixPath
from typing import TypeVar

from pytest_retort.testing.apis.protocol import Question, ToolUse

WAIT_MS = 120_000
Maker = TypeVar("Maker")


class NoSuchTool(Exception):
    """The agent offers no tool that the step could use."""


def _with_command(tool: str, line: str) -> ToolUse:
    return ToolUse(name=tool, arguments={"command": line})


def _in_code(tool: str, argument: object) -> ToolUse:
    """Newer Codex models reach their tools through JavaScript."""
    code = f"text(await tools.{tool}({json.dumps(argument)}))"
    return ToolUse(name="exec", arguments=code, freeform=True)


def _patch(path: str, content: str) -> str:
    lines = "".join(f"+{line}\n" for line in content.splitlines())
    return f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"


# Each table is by the name of the tool that the agent must offer. The first one offered is used.
SHELLS: Mapping[str, Callable[[str], ToolUse]] = {
    **{
        name: partial(_with_command, name)
        for name in ("Bash", "shell", "bash", "terminal", "run_shell_command")
    },
    "exec_command": lambda line: ToolUse(
        name="exec_command", arguments={"cmd": line, "yield_time_ms": WAIT_MS}
    ),
    "exec": lambda line: _in_code("exec_command", {"cmd": line, "yield_time_ms": WAIT_MS}),
}
WRITERS: Mapping[str, Callable[[str, str], ToolUse]] = {
    "Write": lambda path, content: ToolUse(
        name="Write", arguments={"file_path": path, "content": content}
    ),
    "apply_patch": lambda path, content: ToolUse(
        name="apply_patch", arguments=_patch(path, content), freeform=True
    ),
    "exec": lambda path, content: _in_code("apply_patch", _patch(path, content)),
}
DELEGATORS: Mapping[str, Callable[[str], list[ToolUse]]] = {
    "Agent": lambda prompt: [
        ToolUse(
            name="Agent",
            arguments={"description": "a part", "prompt": prompt, "run_in_background": False},
        )
    ],
    "invoke_agent": lambda prompt: [
        ToolUse(name="invoke_agent", arguments={"agent_name": "generalist", "prompt": prompt})
    ],
    "delegate_task": lambda prompt: [ToolUse(name="delegate_task", arguments={"goal": prompt})],
    # opencode and omp both have a `task`. Only omp has a `hub`.
    "hub": lambda prompt: [
        ToolUse(name="task", arguments={"context": "a part", "tasks": [{"task": prompt}]})
    ],
    "task": lambda prompt: [
        ToolUse(
            name="task",
            arguments={"subagent_type": "general", "description": "a part", "prompt": prompt},
        )
    ],
    "collaboration.spawn_agent": lambda prompt: [
        ToolUse(
            name="collaboration.spawn_agent",
            arguments={"task_name": "part", "message": prompt, "fork_turns": "none"},
        ),
        ToolUse(name="collaboration.wait_agent", arguments={"timeout_ms": WAIT_MS}),
    ],
}


def shell(question: Question, command: str) -> list[ToolUse]:
    return [_offered(SHELLS, question, "a shell")(command)]


def write(question: Question, files: Mapping[str, str]) -> list[ToolUse]:
    if "apply_patch" in set(question.tools) - set(question.freeform_tools):  # opencode's
        patches = (_patch(path, content) for path, content in files.items())
        return [ToolUse(name="apply_patch", arguments={"patchText": patch}) for patch in patches]
    if any(name in question.tools for name in WRITERS):
        writer = _offered(WRITERS, question, "writing")
        return [writer(path, content) for path, content in files.items()]
    commands = [
        f"mkdir -p {shlex.quote(str(PurePosixPath(path).parent))}"
        f" && printf %s {shlex.quote(content)} > {shlex.quote(path)}"
        for path, content in files.items()
    ]
    return shell(question, " && ".join(commands))


def delegate(question: Question, prompt: str) -> list[ToolUse]:
    return _offered(DELEGATORS, question, "subagents")(prompt)


def _offered(makers: Mapping[str, Maker], question: Question, purpose: str) -> Maker:
    for name, maker in makers.items():
        if name in question.tools:
            return maker
    raise NoSuchTool(f"no known tool for {purpose} among: {', '.join(question.tools)}")
