"""The tools: shell, read, write and edit. All four act inside the box, and see what it sees."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pytest_retort.agents.logs.events import Event, amount, count
from pytest_retort.agents.sdk.commands import Ran, run_command
from pytest_retort.agents.sdk.conversation import Call, Result, ToolSpec
from pytest_retort.sandboxes.protocol import Box, Process

LONGEST_OUTPUT = 30_000  # characters
COMMAND_SECONDS = 300
FILE_SECONDS = 60
LONGEST_PATH = 4096
# The command comes on stdin: an argument's length is limited, and `pkill -f` would match it.
RUN = {
    "bash": "exec 2>&1; IFS= read -rd '' line; eval \"$line\"",  # saves starting `cat`
    "sh": 'exec 2>&1; eval "$(cat)"',
}
READ = '[ -f "$1" ] || { echo "There is no file $1." >&2; exit 1; }; tail -n "+$2" < "$1"'
WRITE = 'mkdir -p -- "$(dirname -- "$1")" && cat > "$1"'


class Refused(Exception):
    """The call cannot be carried out. The model is told why."""


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    use: Callable[[Event], Awaitable[Result]]


class Toolbox:
    def __init__(self, tools: Sequence[Tool], longest_output: int) -> None:
        self._tools = {tool.spec.name: tool for tool in tools}
        self._longest = longest_output
        self.specs = [tool.spec for tool in self._tools.values()]

    async def use(self, call: Call) -> Result:
        try:
            result = await self._use(call)
        except Refused as refusal:
            result = Result(output=str(refusal), failed=True)
        return replace(result, output=_cut(result.output, self._longest) or "(no output)")

    async def _use(self, call: Call) -> Result:
        if call.name not in self._tools:
            raise Refused(f"There is no tool {call.name!r}. There are: {', '.join(self._tools)}.")
        if (arguments := call.arguments) is None:
            raise Refused("The arguments are not a valid JSON object. Make the call again.")
        return await self._tools[call.name].use(arguments)


class BoxTools:
    def __init__(self, box: Box, env: Mapping[str, str], longest_output: int) -> None:
        self._box, self._env, self._longest = box, env, longest_output
        self._shell_program = "bash" if box.which("bash") else "sh"
        self._next_shell: Awaitable[Process] | None = None  # starts while the model is asked

    def tools(self) -> list[Tool]:
        shell = _spec(
            "shell",
            f"Run a {self._shell_program} command. Each starts anew in the project's folder. "
            "What you put in the background with & keeps running.",
            {"command": "The command line."},
            timeout_seconds=f"When to stop it. Default: {COMMAND_SECONDS}.",
        )
        path = {"path": "Relative to the project's folder."}
        read = _spec("read", "Read a text file.", path, first_line="Where to start. Default: 1.")
        write = _spec(
            "write", "Create or replace a file, and its folders.", {**path, "content": "All of it."}
        )
        edit = _spec(
            "edit",
            "Replace one piece of a file.",
            {**path, "old": "Text that occurs exactly once.", "new": "The text to put there."},
        )
        return [
            Tool(shell, self._shell),
            Tool(read, self._read),
            Tool(write, self._write),
            Tool(edit, self._edit),
        ]

    async def _shell(self, arguments: Event) -> Result:
        seconds = amount(arguments.get("timeout_seconds")) or COMMAND_SECONDS
        command = _text(arguments, "command")
        shell = await self._next_shell if self._next_shell else None
        if shell is None or shell.wait(0) is not None:
            shell = self._start_shell()
        ran = await run_command(shell, stdin=command, timeout=seconds)
        self._next_shell = asyncio.get_running_loop().run_in_executor(None, self._start_shell)
        output = ran.output
        if ran.exit_code is None:
            output += f"\n[stopped after {seconds:g} s]"
        elif ran.exit_code:
            output += f"\n[exit code {ran.exit_code}]"
        return Result(output=output.strip("\n"), failed=ran.exit_code != 0, exit_code=ran.exit_code)

    def _start_shell(self) -> Process:
        program = self._shell_program
        return self._box.start([program, "-c", RUN[program]], env=self._env)

    async def _read(self, arguments: Event) -> Result:
        first = count(arguments.get("first_line")) or 1
        content = (await self._on_file(READ, arguments, str(first))).output
        if len(content) <= self._longest:
            return Result(output=content)
        start = content[: max(self._longest - 60, 1)]  # leaves room for the note
        shown = start.rpartition("\n")[0] or start
        following = first + shown.count("\n") + 1
        return Result(output=f"{shown}\n[cut here: read on with first_line={following}]")

    async def _write(self, arguments: Event) -> Result:
        await self._on_file(WRITE, arguments, stdin=_text(arguments, "content"))
        return Result(output="Written.")

    async def _edit(self, arguments: Event) -> Result:
        old, new = _text(arguments, "old"), _text(arguments, "new")
        ran = await self._on_file(READ, arguments, "1")
        if ran.truncated or "\ufffd" in ran.output:
            raise Refused("The file is too large to edit, or is not UTF-8. Use the shell.")
        if not old or (times := ran.output.count(old)) == 0:
            raise Refused("`old` does not occur in the file. Read it again.")
        if times > 1:
            raise Refused(f"`old` occurs {times} times. Give more of the text around it.")
        await self._on_file(WRITE, arguments, stdin=ran.output.replace(old, new))
        return Result(output="Edited.")

    async def _on_file(self, script: str, arguments: Event, *more: str, stdin: str = "") -> Ran:
        path = _text(arguments, "path")
        if not path or "\0" in path or len(path) > LONGEST_PATH:
            raise Refused("`path` is not a path.")
        process = self._box.start(["sh", "-c", script, "sh", path, *more], env=self._env)
        ran = await run_command(process, stdin=stdin, timeout=FILE_SECONDS)
        if ran.exit_code != 0:
            raise Refused(ran.errors.strip() or f"{path} could not be read or written.")
        return ran


def _spec(name: str, description: str, texts: Mapping[str, str], **numbers: str) -> ToolSpec:
    """The texts are required, and the numbers are not."""
    properties: dict[str, Any] = {
        key: {"type": "string" if key in texts else "integer", "description": meaning}
        for key, meaning in {**texts, **numbers}.items()
    }
    parameters = {"type": "object", "properties": properties, "required": list(texts)}
    return ToolSpec(name=name, description=description, parameters=parameters)


def _text(arguments: Event, key: str) -> str:
    value = arguments.get(key)
    if not isinstance(value, str):
        raise Refused(f"This tool needs the argument `{key}`, as a string.")
    return value


def _cut(output: str, longest: int) -> str:
    if len(output) <= longest:
        return output
    half = max(longest // 2, 1)
    return f"{output[:half]}\n[{len(output) - 2 * half} characters left out]\n{output[-half:]}"
