"""What a seal costs, in bubblewrap. Give any of: steps download cell streams. Default: all.

Run it through scripts/hermetic. Each ratio is of the medians of runs that take turns.
"""

from __future__ import annotations

import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

from ratios import show

from pytest_retort.agents.anthropic import Anthropic
from pytest_retort.agents.claude_code import ClaudeCode
from pytest_retort.agents.codex import Codex
from pytest_retort.agents.command import Command
from pytest_retort.agents.costs.prices import Tokens
from pytest_retort.agents.protocol import Agent
from pytest_retort.sandboxes.bubblewrap import Bubblewrap
from pytest_retort.testing import ModelServer, Say, Shell
from pytest_retort.testing.trial import Trial, trial
from pytest_retort.values.attempt import Ending
from pytest_retort.values.cell import Cell, Profile
from pytest_retort.values.network import OPEN, SEALED, Host, Network
from pytest_retort.values.task import Task

STEPS, MEGABYTES, CELLS = 50, 200, 32
# 1 MB each hundredth of a second. Not on 127.0.0.1, which a box would reach past the proxy.
THROTTLED = """
import socket, time
with socket.create_server(("127.0.0.2", 0)) as server:
    print(server.getsockname()[1], flush=True)
    while True:
        with server.accept()[0] as client:
            megabytes, start = int(client.recv(9999).split()[1][1:]), time.monotonic()
            client.sendall(b"HTTP/1.1 200 OK\\r\\nContent-Length: %d000000\\r\\n\\r\\n" % megabytes)
            for sent in range(megabytes):
                time.sleep(max(start + sent / 100 - time.monotonic(), 0))
                client.sendall(bytes(10**6))
"""
STREAM = """for _ in 1 2 3; do curl -sN -H "x-api-key: $ANTHROPIC_API_KEY" -d "$0" \
"$ANTHROPIC_BASE_URL/v1/messages"; done >got"""
QUESTION = (
    '{"model": "claude-opus-5", "stream": true, "messages": [{"role": "user", "content": "."}]}'
)


@contextmanager
def boxed(
    agent: Agent, network: Network, model: str | None = None, **options: object
) -> Iterator[Trial]:
    with tempfile.TemporaryDirectory() as folder:
        cell = Cell(
            task=Task(name="count", prompt="Count.", folder=Path(folder)),
            profile=Profile(name=agent.name, kind=agent.name, options=options),
            model=model,
            network=network,
        )
        with trial(agent, cell, sandbox=Bubblewrap()) as run:
            yield run


def compare(
    name: str, sealed: Callable[[], float], open_: Callable[[], float], goal: float
) -> None:
    pairs = [(sealed(), open_()) for _ in range(6)][1:]  # the first warms the caches
    ours, theirs = map(median, zip(*pairs, strict=True))
    show(name, ours / theirs, goal, note=f"{ours:.2f} s / {theirs:.2f} s")


def steps() -> None:
    def seconds(agent: Agent, model: str, network: Network) -> float:
        with boxed(agent, network, model) as run:
            attempt = run.run()
        assert (attempt.ending, attempt.usage.turns) == (Ending.FINISHED, STEPS + 1), attempt.detail
        assert bool(attempt.gateway_usage) != network.is_open and attempt.duration_seconds
        return attempt.duration_seconds

    script = [Shell(f"seq {n * 10} > {n}.txt; cat {n}.txt") for n in range(STEPS)]
    agents = {ClaudeCode(): "claude-opus-5", Codex(): "gpt-5.6-terra", Anthropic(): "claude-opus-5"}
    with ModelServer(script) as server:
        os.environ.update(server.environment())
        for agent, model in agents.items():
            sides = (partial(seconds, agent, model, network) for network in (SEALED, OPEN))
            compare(f"{STEPS} steps of {agent.name}, through the gateway / not", *sides, goal=1.1)


def download() -> None:
    def seconds(network: Network, *options: str, megabytes: int = MEGABYTES) -> float:
        url, said = f"http://{host}/{megabytes}", "%{size_download} %{time_total}"
        command = ["curl", "-s", "-o", os.devnull, "-w", said, *options, url]
        with boxed(Command(), network, command=command) as run:
            size, taken = run.run().last_message.split()
        assert int(size) == megabytes * 10**6
        return float(taken)

    def peak() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    with subprocess.Popen([sys.executable, "-c", THROTTLED], stdout=subprocess.PIPE) as server:
        try:
            host = Host("127.0.0.2", int(server.stdout.readline()))
            allowed = Network(mode="sealed", allow=(host,))
            for _ in range(12):  # as many runs as below, since each takes a little
                seconds(allowed, megabytes=10)
            small = peak()
            for way, options in (
                ("tunnelled, as for https", ["--proxytunnel"]),
                ("plain http", []),
            ):
                sides = partial(seconds, allowed, *options), partial(seconds, OPEN)
                compare(f"{MEGABYTES} MB through the proxy / direct, {way}", *sides, goal=1.2)
        finally:
            server.kill()
    print(f"peak memory: {small:.0f} MB after downloads of 10 MB, {peak():.0f} MB after these")


def cell() -> None:
    """A whole pytest command of two cells, so the start-up counts too."""

    def seconds(network: str) -> float:
        options = [f"--retort-network={network}", f"--retort-dir={tempfile.mkdtemp(dir=folder)}"]
        command = [sys.executable, "-m", "pytest", "--retort-matrix=matrix.yaml", *options]
        started = time.perf_counter()
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
        return time.perf_counter() - started

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "matrix.yaml").write_text(
            "tasks: [rest-api-crud]\nreplicates: 2\nsandbox: bubblewrap\n"
            "factors: {agent: reference, language: python}\n"
        )
        sides = partial(seconds, "sealed"), partial(seconds, "open")
        compare("two Python cells, sealed / open", *sides, goal=1.15)


def streams() -> None:
    """Each cell has its own text and counts, so one that got another's would show."""
    start = threading.Barrier(CELLS)

    def stream(run: Trial, server: ModelServer, text: str) -> int:
        start.wait()
        usage, served = run.run().usage, server.served()
        assert (run.workspace.path / "got").read_text().count(text) == 3
        assert usage.turns == 3
        return abs(served.context + served.output - (usage.tokens or 0))

    with ExitStack() as stack, ThreadPoolExecutor(CELLS) as pool:
        jobs = []
        for number in range(CELLS):
            text, tokens = f"cell{number}-" * 2000, Tokens(input=1000 + number, output=7 + number)
            server = stack.enter_context(ModelServer([Say(text, usage=tokens, stream_seconds=2)]))
            command = ["sh", "-c", STREAM, QUESTION]
            run = stack.enter_context(boxed(Command(), SEALED, command=command, api="anthropic"))
            run.cell = replace(run.cell, profile=replace(run.cell.profile, base_url=server.url))
            jobs.append((run, server, text))
        lost = sum(pool.map(lambda job: stream(*job), jobs))
    show(f"tokens lost by {CELLS} cells that stream at once", lost, 0)


if __name__ == "__main__":
    # The download comes first, while the peak of memory is still its own.
    parts = {part.__name__: part for part in (download, steps, cell, streams)}
    for name in sys.argv[1:] or parts:
        parts[name]()
