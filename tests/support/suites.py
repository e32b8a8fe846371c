"""What each built-in agent declares to the conformance suite. docs/agents.md is made from it."""

import json
from dataclasses import replace

from pytest_retort.agents.anthropic import Anthropic
from pytest_retort.agents.claude_code import ClaudeCode
from pytest_retort.agents.codex import Codex
from pytest_retort.agents.gemini import Gemini
from pytest_retort.agents.hermes import Hermes
from pytest_retort.agents.omp import Omp
from pytest_retort.agents.openai import OpenAI
from pytest_retort.agents.opencode import Opencode
from pytest_retort.testing import Fail
from pytest_retort.testing.conformance import AgentConformance
from pytest_retort.values.cell import Profile
from tests.support.hermetic import refusing_url

RETRY_INFO = "type.googleapis.com/google.rpc.RetryInfo"


class ClaudeCodeSuite(AgentConformance):
    agent = ClaudeCode()
    model = "claude-opus-5"
    effort = "xhigh"

    def profile(self, server):
        return Profile(name="claude", kind="claude-code", env={"CLAUDE_CODE_MAX_RETRIES": "1"})

    def deny_tools(self, workspace):
        (workspace / ".claude").mkdir()
        settings = {"permissions": {"deny": ["Bash(touch *)"]}}
        (workspace / ".claude/settings.json").write_text(json.dumps(settings))


class CodexSuite(AgentConformance):
    agent = Codex()
    model = "gpt-5.6-terra"
    effort = "max"
    unsupported = {"daily_quota": "it shows as a rate limit"}  # noqa: RUF012

    def deny_tools(self, workspace):
        (workspace / ".codex/rules").mkdir(parents=True)
        rule = 'prefix_rule(pattern=["touch"], decision="forbidden")'
        (workspace / ".codex/rules/deny.rules").write_text(rule)


class LoopSuite(AgentConformance):
    unsupported = {"subagent": "it has none", "tools_denied": "nothing denies its tools"}  # noqa: RUF012

    def profile(self, server):
        return Profile(name=self.agent.name, kind=self.agent.name, options={"max_retries": "1"})


class AnthropicSuite(LoopSuite):
    agent = Anthropic()
    model = "claude-opus-5"
    effort = "xhigh"


class OpenAISuite(LoopSuite):
    agent = OpenAI()
    model = "gpt-5.6-terra"
    effort = "max"


class ChatSuite(OpenAISuite):
    def profile(self, server):
        return replace(super().profile(server), base_url=f"{server.url}/v1")


class GeminiSuite(AgentConformance):
    agent = Gemini()
    model = "gemini-3.8-flash"
    effort = "low"
    rate_limit = Fail(429, error={"details": [{"@type": RETRY_INFO, "retryDelay": "59s"}]})

    def profile(self, server):
        return Profile(name="gemini", kind="gemini", env=offline())

    def deny_tools(self, workspace):
        hook = {"type": "command", "command": "echo no >&2; exit 2"}
        settings = {"hooks": {"BeforeTool": [{"matcher": "run_shell_command", "hooks": [hook]}]}}
        lay(workspace, {".gemini/settings.json": json.dumps(settings)})


class OpencodeSuite(AgentConformance):
    agent = Opencode()
    model = "claude-opus-5"
    effort = "xhigh"
    inexact = dict.fromkeys(["turn_limit", "cost_limit"], "the last reply")
    rate_limit = Fail(429, headers={"Retry-After": "0"})

    def profile(self, server):
        return Profile(name="opencode", kind="opencode", env=offline())

    def deny_tools(self, workspace):
        lay(workspace, {"opencode.json": '{"permission": {"bash": {"touch *": "deny"}}}'})


class HermesSuite(AgentConformance):
    agent = Hermes()
    model = "gpt-5.6-terra"
    effort = "max"
    rate_limit = Fail(429, headers={"Retry-After": "0.1"})

    def profile(self, server):
        env = {**offline(), "HERMES_MANAGED_DIR": "policy"}
        return Profile(name="hermes", kind="hermes", env=env, options={"context_length": "400000"})

    def deny_tools(self, workspace):
        lay(workspace, {"policy/config.yaml": 'approvals: {deny: ["touch *"]}'})


class OmpSuite(AgentConformance):
    agent = Omp()
    model = "claude-opus-5"
    effort = "xhigh"
    rate_limit = Fail(429, headers={"Retry-After": "600"})
    one_error = Fail(503, times=1)  # it gives up on a dropped reply

    def profile(self, server):
        return Profile(name="omp", kind="omp", env=offline())

    def deny_tools(self, workspace):
        rule = 'bash: {patterns: [{match: "touch *", approval: deny}]}'
        lay(workspace, {".omp/config.yml": rule})


def offline():
    """Variables that keep a CLI from the web, where some look for lists of models."""
    return {"HTTPS_PROXY": refusing_url(), "NO_PROXY": "127.0.0.1"}


def lay(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


SUITES = [
    *(ClaudeCodeSuite, CodexSuite, GeminiSuite, OpencodeSuite, HermesSuite, OmpSuite),
    *(AnthropicSuite, OpenAISuite),
]
