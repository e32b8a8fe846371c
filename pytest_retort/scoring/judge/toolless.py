"""The four agents that can judge, each with its tools taken away."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from pytest_retort.agents.anthropic import Anthropic
from pytest_retort.agents.claude_code import ClaudeCode
from pytest_retort.agents.codex import Codex
from pytest_retort.agents.driving.supervise import Invocation
from pytest_retort.agents.logs.codex import CodexLog
from pytest_retort.agents.openai import OpenAI
from pytest_retort.agents.protocol import Agent, Job
from pytest_retort.values.attempt import Attempt, Stop

SYSTEM = "You review software. You have no tools, and you answer with one JSON object."
CODEX_FEATURES_OFF = (
    *("shell_tool", "unified_exec", "view_image", "image_generation", "browser_use"),
    *("computer_use", "goals", "hooks", "sleep_tool", "tool_suggest", "multi_agent"),
)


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
