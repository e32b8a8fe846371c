"""Our own agent's time for 50 scripted steps, against the same requests and commands made directly.

Directly means with the SDK's usual streaming call, and `bash -c` in no sandbox.
"""

from __future__ import annotations

import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import anthropic
import openai
from ratios import show

from pytest_retort.agents.anthropic import Anthropic
from pytest_retort.agents.openai import OpenAI
from pytest_retort.agents.protocol import Agent
from pytest_retort.testing import ModelServer, Request, Shell
from pytest_retort.testing.server import DUMMY_KEY
from pytest_retort.testing.trial import trial
from pytest_retort.values.attempt import Ending
from pytest_retort.values.cell import Cell, Profile
from pytest_retort.values.task import Task

COMMANDS = [f"seq {number * 10} > {number}.txt; cat {number}.txt" for number in range(50)]
REPEATS = 3


def by_agent(agent: Agent, cell: Cell) -> float:
    with trial(agent, cell) as run:
        attempt = run.run()
    assert attempt.ending == Ending.FINISHED and attempt.usage.turns == len(COMMANDS) + 1, attempt
    assert attempt.duration_seconds
    return attempt.duration_seconds


def directly(create: Callable[..., Any], requests: Sequence[Request], folder: str) -> float:
    started = time.perf_counter()
    for request, command in zip(requests, [*COMMANDS, None], strict=True):
        list(create(**request.body))
        if command:
            subprocess.run(["bash", "-c", command], cwd=folder, capture_output=True, check=True)
    return time.perf_counter() - started


def compare(name: str, agent: Agent, profile: Profile, server: ModelServer, create: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        cell = Cell(task=Task(name="count", prompt="Count.", folder=Path(folder)), profile=profile)
        pairs = []
        for _ in range(REPEATS):
            server.requests.clear()
            pairs.append((by_agent(agent, cell), directly(create, list(server.requests), folder)))
    ours, direct = map(min, zip(*pairs, strict=True))
    show(f"own agent, {name}", ours / direct, 1.5, note=f"{ours:.2f} s against {direct:.2f} s")


def main() -> None:
    with ModelServer([Shell(command) for command in COMMANDS]) as server:
        env, url = server.environment(), f"{server.url}/v1"
        claude = anthropic.Anthropic(base_url=server.url, api_key=DUMMY_KEY)
        gpt = openai.OpenAI(base_url=url, api_key=DUMMY_KEY)
        profile = Profile(name="a", kind="anthropic", model="claude-opus-5", env=env)
        compare("messages", Anthropic(), profile, server, claude.messages.create)
        for api, calls in (("responses", gpt.responses), ("chat", gpt.chat.completions)):
            profile = Profile(
                name="o", kind="openai", model="gpt-5.6-terra", env=env, options={"api": api}
            )
            compare(api, OpenAI(), profile, server, calls.create)


if __name__ == "__main__":
    main()
