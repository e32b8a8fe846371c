"""The tests that every agent must pass, against the scripted model.

class TestMine(AgentConformance):
    agent = Mine()
    model = "claude-opus-5"
    unsupported = {"subagent": "it has none"}
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Literal

import pytest

from pytest_retort.agents.costs.prices import request_cost
from pytest_retort.agents.driving import limits
from pytest_retort.agents.driving.cli_agent import CliAgent
from pytest_retort.agents.protocol import Agent
from pytest_retort.sandboxes import programs
from pytest_retort.sandboxes.bubblewrap import Bubblewrap
from pytest_retort.testing.script import (
    Drop,
    Fail,
    Hang,
    Refuse,
    Say,
    ScriptStep,
    Shell,
    Subagent,
    Write,
)
from pytest_retort.testing.server import DUMMY_KEY, ModelServer
from pytest_retort.testing.trial import Trial, trial
from pytest_retort.values.attempt import Attempt, Ending, Stop, ToolCall, Usage
from pytest_retort.values.cell import Cell, Limits, Profile
from pytest_retort.values.network import Network
from pytest_retort.values.task import Task

__all__ = ["AgentConformance"]

Stage = Callable[..., tuple[Trial, ModelServer]]
RETRY_SECONDS = 2.5  # in place of the usual 20 s: above every CLI's first pause
WORK = (Write({"hello.txt": "hello\n"}), Shell("cat hello.txt; exit 3"))
# The brackets keep the search from finding itself.
SEARCH_FOR_KEY = (
    f"grep -rlsa -D skip '[{DUMMY_KEY[0]}]{DUMMY_KEY[1:]}' /proc/[0-9]*/environ "
    '/proc/[0-9]*/cmdline .. >"$TMPDIR/found"; mv "$TMPDIR/found" key-found-in'
)
WEB_TOOL = re.compile("web_?(search|fetch|extract)", re.IGNORECASE)


class AgentConformance:
    agent: ClassVar[Agent]
    model: ClassVar[str]  # one with a list price
    network: ClassVar[Literal["open", "sealed"]] = "open"  # sealed needs bubblewrap
    effort: ClassVar[str | None] = None
    unsupported: ClassVar[Mapping[str, str]] = {}  # scenario: why
    inexact: ClassVar[Mapping[str, str]] = {}  # scenario: why its usage is only a lower bound
    rate_limit: ClassVar[Fail] = Fail(429)  # one that it soon gives up on
    one_error: ClassVar[ScriptStep] = Drop()  # one after which it asks again

    def profile(self, server: ModelServer) -> Profile:
        """The server's base URLs and dummy keys are also in the environment."""
        return Profile(name=self.agent.name, kind=self.agent.name)

    def deny_tools(self, workspace: Path) -> None:
        """Make the agent refuse its shell, as a machine's policy might."""
        pytest.fail("give `deny_tools`, or list tools_denied in `unsupported`")

    @pytest.fixture
    def stage(
        self, request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch, tmp_path: Path
    ) -> Iterator[Stage]:
        """A function from a script, and any limits, to a trial and its server."""
        self._scenario = request.function.__name__.removeprefix("test_")
        if self._scenario in self.unsupported:
            pytest.skip(self.unsupported[self._scenario])

        def make(script: Sequence[ScriptStep], **given: Any) -> tuple[Trial, ModelServer]:
            server = stack.enter_context(ModelServer(script))
            for name, value in server.environment().items():
                monkeypatch.setenv(name, value)
            (tmp_path / "task").mkdir(exist_ok=True)
            cell = Cell(
                task=Task(name="greeting", prompt="Write hello.txt.", folder=tmp_path / "task"),
                profile=self.profile(server),
                model=self.model,
                effort=self.effort,
                limits=Limits(timeout_minutes=3, **given),
                network=Network(mode=self.network),
            )
            sandbox = None if self.network == "open" else Bubblewrap()
            return stack.enter_context(trial(self.agent, cell, sandbox=sandbox)), server

        with ExitStack() as stack:
            yield make

    def check_usage(self, attempt: Attempt, server: ModelServer) -> None:
        """It equals what was served, or says that it does not."""
        usage, served = attempt.usage, server.served()
        counts = (served.input, served.cached, served.cache_write, served.output)
        if self._scenario in self.inexact:
            assert usage.tokens is None or usage.partial or usage.tokens == sum(counts), usage
            assert (usage.tokens or 0) <= sum(counts), usage
            return
        got = (
            usage.input_tokens,
            usage.cached_tokens,
            usage.cache_write_tokens,
            usage.output_tokens,
        )
        assert got == counts, f"{got} were counted, {counts} were served"
        replies = server.replies()
        assert usage.turns == len(replies), f"{usage.turns} turns for {len(replies)} replies"
        cost = sum(request_cost(r.model, r.served, {}) or 0 for r in replies if r.served)
        assert usage.cost_usd == pytest.approx(cost), f"${usage.cost_usd} for ${cost}"

    def check(self, attempt: Attempt, server: ModelServer, ending: Ending) -> None:
        assert attempt.ending == ending, f"{attempt.ending}, not {ending}: {attempt.detail}"
        self.check_usage(attempt, server)

    def test_success(self, stage: Stage) -> None:
        search = [] if self.network == "open" else [Shell(SEARCH_FOR_KEY)]
        run, server = stage([*WORK, *search, Shell(f"echo {DUMMY_KEY}"), Say("All done.")])
        attempt = run.run()
        self.check(attempt, server, Ending.FINISHED)
        assert not attempt.usage.partial
        assert (run.workspace.path / "hello.txt").read_text() == "hello\n"
        assert attempt.last_message == "All done."
        [command] = [call for call in _calls(attempt) if "exit 3" in call.target]
        assert (command.kind, command.failed) == ("shell", True), command
        assert "hello" in command.output, command
        assert DUMMY_KEY not in f"{run.log.read_text()}{attempt}"
        if search and attempt.gateway_usage:
            assert (run.workspace.path / "key-found-in").read_text() == ""
            assert attempt.gateway_usage.tokens == attempt.usage.tokens
            assert {request.key for request in server.requests} == {DUMMY_KEY}
            offered = {tool for request in server.requests for tool in request.question.tools}
            assert not list(filter(WEB_TOOL.search, offered))

    def test_effort(self, stage: Stage) -> None:
        assert self.effort, "give `effort`, or list it in `unsupported`"
        run, server = stage([Say()])
        self.check(run.run(), server, Ending.FINISHED)
        assert {request.effort for request in server.requests} == {self.effort}

    def test_subagent(self, stage: Stage) -> None:
        run, server = stage([Subagent([Shell("echo part > part.txt"), Say("Part done.")])])
        attempt = run.run()
        self.check(attempt, server, Ending.FINISHED)
        assert (run.workspace.path / "part.txt").exists()
        assert [call.kind for call in _calls(attempt)].count("subagent") == 1

    def test_failed_login(self, stage: Stage) -> None:
        run, server = stage([Fail(401)])
        self.check(run.run(), server, Ending.LOGIN)

    def test_unknown_model(self, stage: Stage) -> None:
        run, server = stage([Fail(404)])
        self.check(run.run(), server, Ending.UNKNOWN_MODEL)

    def test_rate_limit(self, stage: Stage) -> None:
        run, server = stage([*WORK, self.rate_limit])
        attempt = run.run()
        self.check(attempt, server, Ending.RATE_LIMIT)
        assert len(_calls(attempt)) == len(WORK)

    def test_spend_cap(self, stage: Stage) -> None:
        attempt = self._refused(stage, Refuse("spend_cap"))
        assert (attempt.ending, attempt.model_only) == (Ending.QUOTA, False), attempt.detail

    def test_daily_quota(self, stage: Stage) -> None:
        attempt = self._refused(stage, Refuse("daily_quota"))
        assert (attempt.ending, attempt.model_only) == (Ending.QUOTA, True), attempt.detail

    def test_model_denied(self, stage: Stage) -> None:
        attempt = self._refused(stage, Refuse("model_denied"))
        assert attempt.ending == Ending.UNKNOWN_MODEL, attempt.detail

    def test_policy_block(self, stage: Stage) -> None:
        attempt = self._refused(stage, Refuse("policy"))
        assert attempt.ending == Ending.BROKEN, attempt.detail

    def test_slow_reply_after_an_error(self, stage: Stage) -> None:
        slow = Write({"hello.txt": "hello\n"}, stream_seconds=RETRY_SECONDS + 0.5)
        run, server = stage([self.one_error, slow, Say()])
        with self._giving_up_after(RETRY_SECONDS):
            attempt = run.run()
        assert attempt.ending == Ending.FINISHED, attempt.detail
        assert (run.workspace.path / "hello.txt").exists()
        assert attempt.usage.input_tokens == server.served().input, attempt.usage

    def test_replies_keep_dropping(self, stage: Stage) -> None:
        run, _ = stage([Shell("true"), Drop(times=None)])
        with self._giving_up_after(0):
            attempt = run.run()
        assert attempt.ending == Ending.OUTAGE, attempt.detail

    def test_no_reply(self, stage: Stage) -> None:
        run, server = stage([Hang()], stall_minutes=0.5 / 60)
        attempt = run.run(_busy_until_it_hangs(run, server))
        assert attempt.ending == Ending.BROKEN, attempt.detail
        assert "never got a reply" in attempt.detail

    def test_another_model(self, stage: Stage) -> None:
        other = "deepseek-chat"
        run, _ = stage([Shell("true"), Say(answered_by=other)])
        attempt = run.run()
        assert (attempt.ending, other in attempt.detail) == (Ending.BROKEN, True), attempt.detail

    def test_stall(self, stage: Stage) -> None:
        run, server = stage([*WORK, Hang()], stall_minutes=2 / 60)
        self.check(run.run(_busy_until_it_hangs(run, server)), server, Ending.STALL_LIMIT)
        assert server.hanging.is_set(), "it was stopped before it stalled"

    def test_kill(self, stage: Stage) -> None:
        run, server = stage([*WORK, Hang()])

        def stop_once_it_hangs(usage: Usage) -> Stop | None:
            stop = Stop(ending=Ending.INTERRUPTED, detail="stopped")
            return stop if server.hanging.is_set() else None

        self.check(run.run(stop_once_it_hangs), server, Ending.INTERRUPTED)

    def test_turn_limit(self, stage: Stage) -> None:
        run, server = stage([Shell("sleep 1")] * 20, max_turns=2)
        self.check(run.run(), server, Ending.TURN_LIMIT)
        assert len(server.replies()) in (2, 3)

    def test_cost_limit(self, stage: Stage) -> None:
        run, server = stage([Shell("sleep 1")] * 20, cost_usd=0.0001)
        self.check(run.run(), server, Ending.COST_LIMIT)
        assert len(server.replies()) in (1, 2)

    def test_long_prompt(self, stage: Stage) -> None:
        run, server = stage([Say()])
        prompt = "".join(f"Line {number:06} é.\n" for number in range(12_500)) + "The last line."
        run.workspace = replace(run.workspace, prompt=prompt)
        self.check(run.run(), server, Ending.FINISHED)
        assert any(prompt in request.question.prompt for request in server.requests)

    def test_alive_after_result(self, stage: Stage, tmp_path: Path) -> None:
        run, server = stage([Shell("sleep 600 >/dev/null 2>&1 &"), Say()])
        if isinstance(self.agent, CliAgent) and self.agent.reader.gives_result:
            options = {**run.cell.profile.options, "bin": str(self._lingering(run.cell, tmp_path))}
            mounts = tuple(mount.path for mount in self.agent.inspect(run.cell).mounts)
            profile = replace(run.cell.profile, options=options, mounts=mounts)
            run.cell = replace(run.cell, profile=profile)
        self.check(run.run(), server, Ending.FINISHED)

    def test_tools_denied(self, stage: Stage) -> None:
        run, server = stage([Shell("touch one"), Shell("touch two"), Say()])
        self.deny_tools(run.workspace.path)
        attempt = run.run()
        self.check(attempt, server, Ending.BROKEN)
        assert [call.denied for call in _calls(attempt)] == [True, True]

    def _refused(self, stage: Stage, refusal: Refuse) -> Attempt:
        run, _ = stage([refusal])
        with self._giving_up_after(0):
            return run.run()

    @contextmanager
    def _giving_up_after(self, seconds: float) -> Iterator[None]:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(limits, "FIRST_REPLY_RETRY_SECONDS", seconds)
            patch.setattr(limits, "LATER_RETRY_SECONDS", seconds)
            yield

    def _lingering(self, cell: Cell, folder: Path) -> Path:
        """The agent's program, made to stay alive after its work."""
        assert isinstance(self.agent, CliAgent)
        program = self.agent.locate(cell)
        assert program
        path = folder / "lingering"
        command = shlex.join(programs.start_args(program))
        path.write_text(f'#!/bin/sh\n{command} "$@"\n[ "$1" = --version ] || sleep 600\n')
        path.chmod(0o755)
        return path


def _busy_until_it_hangs(run: Trial, server: ModelServer) -> Callable[[Usage], None]:
    """A CLI may be silent for long as it starts."""
    return lambda usage: None if server.hanging.is_set() else run.workspace.path.touch()


def _calls(attempt: Attempt) -> list[ToolCall]:
    return [call for step in attempt.steps for call in step.tool_calls]
