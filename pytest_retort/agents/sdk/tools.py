"""The tools: shell, read, write and edit. All four act inside the box, and see what it sees."""

from __future__ import annotations

import asyncio
import os
import signal
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import IO, Any

from pytest_retort.agents.logs.events import Event, amount, count
from pytest_retort.agents.sdk.conversation import RequestedCall, ToolResult, ToolSpec
from pytest_retort.sandboxes.host.capture import CHUNK, Output
from pytest_retort.sandboxes.protocol import Box, Completed, Process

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

GRACE_SECONDS = 1


class ToolRefused(Exception):
    """The call cannot be carried out. The model is told why."""


@dataclass(frozen=True)
class LoopTool:
    spec: ToolSpec
    use: Callable[[Event], Awaitable[ToolResult]]


class Toolbox:
    def __init__(self, tools: Sequence[LoopTool], longest_output: int) -> None:
        self._tools = {tool.spec.name: tool for tool in tools}
        self._longest = longest_output
        self.specs = [tool.spec for tool in self._tools.values()]

    async def use(self, call: RequestedCall) -> ToolResult:
        try:
            result = await self._use(call)
        except ToolRefused as refusal:
            result = ToolResult(output=str(refusal), failed=True)
        return replace(result, output=_cut(result.output, self._longest) or "(no output)")

    async def _use(self, call: RequestedCall) -> ToolResult:
        if call.name not in self._tools:
            raise ToolRefused(
                f"There is no tool {call.name!r}. There are: {', '.join(self._tools)}."
            )
        if (arguments := call.arguments) is None:
            raise ToolRefused("The arguments are not a valid JSON object. Make the call again.")
        return await self._tools[call.name].use(arguments)


class BoxTools:
    def __init__(self, box: Box, env: Mapping[str, str], longest_output: int) -> None:
        self._box, self._env, self._longest = box, env, longest_output
        self._shell_program = "bash" if box.which("bash") else "sh"
        self._next_shell: Awaitable[Process] | None = None  # starts while the model is asked

    def tools(self) -> list[LoopTool]:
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
            LoopTool(shell, self._shell),
            LoopTool(read, self._read),
            LoopTool(write, self._write),
            LoopTool(edit, self._edit),
        ]

    async def _shell(self, arguments: Event) -> ToolResult:
        seconds = amount(arguments.get("timeout_seconds")) or COMMAND_SECONDS
        command = _text(arguments, "command")
        shell = await self._next_shell if self._next_shell else None
        if shell is None or shell.wait(0) is not None:
            shell = self._start_shell()
        ran = await run_command(shell, stdin=command, timeout=seconds)
        self._next_shell = asyncio.get_running_loop().run_in_executor(None, self._start_shell)
        output, code = ran.stdout, None if ran.timed_out else ran.returncode
        if ran.timed_out:
            output += f"\n[stopped after {seconds:g} s]"
        elif code:
            output += f"\n[exit code {code}]"
        return ToolResult(output=output.strip("\n"), failed=code != 0, exit_code=code)

    def _start_shell(self) -> Process:
        program = self._shell_program
        return self._box.start([program, "-c", RUN[program]], env=self._env)

    async def _read(self, arguments: Event) -> ToolResult:
        first = count(arguments.get("first_line")) or 1
        content = (await self._on_file(READ, arguments, str(first))).stdout
        if len(content) <= self._longest:
            return ToolResult(output=content)
        start = content[: max(self._longest - 60, 1)]  # leaves room for the note
        shown = start.rpartition("\n")[0] or start
        following = first + shown.count("\n") + 1
        return ToolResult(output=f"{shown}\n[cut here: read on with first_line={following}]")

    async def _write(self, arguments: Event) -> ToolResult:
        await self._on_file(WRITE, arguments, stdin=_text(arguments, "content"))
        return ToolResult(output="Written.")

    async def _edit(self, arguments: Event) -> ToolResult:
        old, new = _text(arguments, "old"), _text(arguments, "new")
        ran = await self._on_file(READ, arguments, "1")
        if ran.truncated or "\ufffd" in ran.stdout:
            raise ToolRefused("The file is too large to edit, or is not UTF-8. Use the shell.")
        if not old or (times := ran.stdout.count(old)) == 0:
            raise ToolRefused("`old` does not occur in the file. Read it again.")
        if times > 1:
            raise ToolRefused(f"`old` occurs {times} times. Give more of the text around it.")
        await self._on_file(WRITE, arguments, stdin=ran.stdout.replace(old, new))
        return ToolResult(output="Edited.")

    async def _on_file(
        self, script: str, arguments: Event, *more: str, stdin: str = ""
    ) -> Completed:
        path = _text(arguments, "path")
        if not path or "\0" in path or len(path) > LONGEST_PATH:
            raise ToolRefused("`path` is not a path.")
        process = self._box.start(["sh", "-c", script, "sh", path, *more], env=self._env)
        ran = await run_command(process, stdin=stdin, timeout=FILE_SECONDS)
        if ran.returncode:
            raise ToolRefused(ran.stderr.strip() or f"{path} could not be read or written.")
        return ran


class PipeReader:
    """Reads a pipe to its end, which may come long after its command's.

    So a server that was put in the background neither blocks nor dies when it prints.
    """

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe, self._output = pipe, Output()
        self._loop = asyncio.get_running_loop()
        os.set_blocking(pipe.fileno(), False)
        self._loop.add_reader(pipe, self._read)

    def so_far(self) -> Output:
        if not self._pipe.closed:
            self._read()
        return self._output

    def _read(self) -> None:
        with suppress(BlockingIOError):
            if data := os.read(self._pipe.fileno(), CHUNK):
                self._output.add(data)
            else:
                self._loop.remove_reader(self._pipe)
                self._pipe.close()


async def run_command(process: Process, *, stdin: str, timeout: float) -> Completed:
    """Feed it and wait for it. What it leaves in the background lives until the box closes."""
    stdout, stderr = PipeReader(process.stdout), PipeReader(process.stderr)
    exit_code = None
    try:
        with suppress(TimeoutError):
            waiting = asyncio.to_thread(_feed_and_wait, process, stdin)
            exit_code = await asyncio.wait_for(waiting, timeout)
    finally:
        if exit_code is None:
            process.stop(GRACE_SECONDS)
    output = stdout.so_far()
    return Completed(
        returncode=-signal.SIGKILL if exit_code is None else exit_code,
        stdout=output.text(),
        stderr=stderr.so_far().text(),
        timed_out=exit_code is None,
        truncated=output.truncated,
    )


def send(pipe: IO[bytes], text: str) -> None:
    """Blocks until all is written, or the reader is gone."""
    unsent = memoryview(text.encode())
    with suppress(BrokenPipeError):
        while unsent:
            unsent = unsent[os.write(pipe.fileno(), unsent) :]


def _feed_and_wait(process: Process, stdin: str) -> int | None:
    with process.stdin:
        send(process.stdin, stdin)
    return process.wait()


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
        raise ToolRefused(f"This tool needs the argument `{key}`, as a string.")
    return value


def _cut(output: str, longest: int) -> str:
    if len(output) <= longest:
        return output
    half = max(longest // 2, 1)
    return f"{output[:half]}\n[{len(output) - 2 * half} characters left out]\n{output[-half:]}"
