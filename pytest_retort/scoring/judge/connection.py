"""How a cell's judge is run: an agent with no tools, in an empty box."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pytest_retort.agents.anthropic import Anthropic
from pytest_retort.agents.claude_code import ClaudeCode
from pytest_retort.agents.codex import Codex
from pytest_retort.agents.driving.invocation import Invocation
from pytest_retort.agents.logs.codex import CodexLog
from pytest_retort.agents.openai import OpenAI
from pytest_retort.agents.protocol import Agent, Job, Readiness
from pytest_retort.errors import BenchError, MissingProgram
from pytest_retort.trees import remove
from pytest_retort.values.attempt import Attempt, Stop
from pytest_retort.values.cell import Cell, JudgeSettings, Limits
from pytest_retort.values.task import Task
from pytest_retort.workspace.layout import Workspace

MOST_TURNS = 4  # a CLI asks again after a call of a tool that is not there
RETRIES = 3
SYSTEM = "You review software. You have no tools, and you answer with one JSON object."
CODEX_FEATURES_OFF = (
    *("shell_tool", "unified_exec", "view_image", "image_generation", "browser_use"),
    *("computer_use", "goals", "hooks", "sleep_tool", "tool_suggest", "multi_agent"),
)


class JudgeConnection:
    """The way to the judge of a cell. It holds nothing of the cell's own stack."""

    def __init__(self, settings: JudgeSettings, cell: Cell, role: str = "judge") -> None:
        self.settings, self._role = settings, role
        self._agent = AGENTS[settings.profile.kind]
        options = {"max_retries": str(RETRIES), **settings.profile.options}
        self._cell = Cell(
            task=Task(name="judging", prompt="", folder=cell.task.folder),
            profile=replace(settings.profile, options=options),
            model=settings.model,
            limits=Limits(timeout_minutes=settings.timeout_minutes, max_turns=MOST_TURNS),
            prices=cell.prices,
            sandbox=cell.sandbox,
        )

    def inspect(self) -> Readiness:
        return self._agent.inspect(self._cell)

    def check_ready(self) -> Readiness:
        readiness = self.inspect()
        if readiness.missing:
            raise MissingProgram(f"The {self._role} cannot run. {readiness.missing}")
        if readiness.login_problem:
            raise BenchError(f"The {self._role} cannot run. {readiness.login_problem}")
        return readiness

    def secrets(self) -> Mapping[str, str]:
        return self._agent.secrets(self._cell)

    def ask(self, prompt: str, beside: Workspace, logs: Path) -> Attempt:
        """In an empty box of the same sandbox as `beside`, whose work it cannot see."""
        mounts = self.check_ready().mounts
        logs.mkdir(parents=True, exist_ok=True)
        with _empty_workspace(beside, prompt) as workspace, workspace.open(mounts=mounts) as box:
            return self._agent.run(Job(cell=self._cell, workspace=workspace, box=box, folder=logs))


def judge_connection(cell: Cell) -> JudgeConnection | None:
    return JudgeConnection(cell.judge, cell) if cell.judge else None


@contextmanager
def _empty_workspace(beside: Workspace, prompt: str) -> Iterator[Workspace]:
    # Below the cell's own root, so that it goes with the cell even after a kill.
    root = Path(tempfile.mkdtemp(prefix="judge-", dir=beside.spec.root))
    try:
        cwd, home, tmp = folders = [root / name for name in ("work", "home", "tmp")]
        for folder in folders:
            folder.mkdir()
        spec = replace(
            beside.spec, root=root, cwd=cwd, home=home, tmp=tmp, env={}, path=(), mounts=()
        )
        # It runs no code, so it needs no seal.
        yield replace(
            beside, path=cwd, prompt=prompt, spec=spec, services=(), mcp_servers=(), seal=None
        )
    finally:
        remove(root)


class _Anthropic(Anthropic):
    def run(self, job: Job) -> Attempt:
        return self.answer(job, SYSTEM)


class _OpenAI(OpenAI):
    def run(self, job: Job) -> Attempt:
        return self.answer(job, SYSTEM)


class _ClaudeCode(ClaudeCode):
    @contextmanager
    def invocation(self, job: Job, program: list[str]) -> Iterator[Invocation]:
        with super().invocation(job, program) as usual:
            flags = ["--tools", "", "--disable-slash-commands", "--system-prompt", SYSTEM]
            yield replace(usual, args=[*usual.args, *flags])


class _CodexLog(CodexLog):
    def ending_at(self, exit_code: int | None) -> Stop | None:
        """That all its tool calls were denied is as it should be."""
        return self.ending if self.done else super().ending_at(exit_code)


class _Codex(Codex):
    reader = _CodexLog

    @contextmanager
    def invocation(self, job: Job, program: list[str]) -> Iterator[Invocation]:
        with super().invocation(job, program) as usual:
            *args, from_stdin = usual.args
            args.remove("--dangerously-bypass-approvals-and-sandbox")
            # No setting removes its patch tool, but its read-only sandbox refuses every patch.
            settings = ['approval_policy="never"', 'web_search="disabled"']
            settings += [f"features.{name}=false" for name in CODEX_FEATURES_OFF]
            args += ["--sandbox", "read-only", *(word for s in settings for word in ("-c", s))]
            yield replace(usual, args=[*args, from_stdin])


AGENTS: Mapping[str, Agent] = {
    agent.name: agent for agent in (_Anthropic(), _OpenAI(), _ClaudeCode(), _Codex())
}
