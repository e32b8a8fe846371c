"""Whether a failure may rest on something else than the work: a timeout, a signal, an install."""

from __future__ import annotations

import re
import signal
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_retort.sandboxes.protocol import Box, BoxSpec, Completed, Process, Sandbox
from pytest_retort.values.score import Score

KILLED, CRASHED, TIMEOUT = "a process was killed", "a process crashed", "a timeout"
FAILED_INSTALL = "a failed install"
FROM_OUTSIDE = (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)
# For what happens below the programs that we start, of which only their reports tell.
REPORTED = {
    KILLED: r"SIGKILL|SIGTERM|\bKilled\b|signal:? (killed|terminated|9|15)\b"
    r"|(code|status|assert)\W+(-9|-15|137|143)\b",
    CRASHED: r"SIG(SEGV|ABRT|BUS)|killed by signal",
    TIMEOUT: r"(?i:\bhung\b|timed out|did not finish|deadline exceeded|timeout (of|after|exceeded))"
    r"|Timeout(Error|Expired|Exception)|(Read|Connect)Timeout",
    FAILED_INSTALL: r"did not install|could not be installed"
    r"|build\.sh exited(?s:.*)(npm error|No matching distribution|(?i:download|fetch))",
    "a full disk": r"No space left on device|ENOSPC|disk is full",
}


def failure_texts(score: Score) -> str:
    texts = [result.evidence for result in score.requirements if not result.met]
    for suite in filter(None, [score.tests, score.seed_tests]):
        texts += [suite.problem or "", *(c.message for c in suite.cases if c.outcome == "failed")]
    return "\n".join(texts)


def reported_doubts(score: Score) -> set[str]:
    text = failure_texts(score)
    return {doubt for doubt, pattern in REPORTED.items() if re.search(pattern, text)}


class ObservedSandbox(Sandbox):
    """Notes each program that ran out of time, or ended by a signal that we did not send."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.name, self.isolates, self._sandbox = sandbox.name, sandbox.isolates, sandbox
        self.seals = sandbox.seals
        self.doubts: set[str] = set()

    def open(self, spec: BoxSpec) -> Box:
        return _ObservedBox(self._sandbox.open(spec), self.doubts)


class _ObservedBox(Box):
    def __init__(self, box: Box, doubts: set[str]) -> None:
        self._box, self._doubts = box, doubts

    def start(
        self, args: Sequence[str], *, cwd: Path | None = None, env: Mapping[str, str] | None = None
    ) -> Process:
        return _ObservedProcess(self._box.start(args, cwd=cwd, env=env), self._doubts)

    def run(self, args: Sequence[str], **options: Any) -> Completed:
        result = self._box.run(args, **options)
        self._doubts |= {TIMEOUT} if result.timed_out else _signal_doubt(result.returncode)
        return result

    def which(self, program: str) -> str | None:
        return self._box.which(program)

    def reach(self, port: int) -> int:
        return self._box.reach(port)

    def expose(self, port: int) -> None:
        self._box.expose(port)

    def close(self) -> None:
        self._box.close()


class _ObservedProcess(Process):
    def __init__(self, process: Process, doubts: set[str]) -> None:
        self.stdin, self.stdout, self.stderr = process.stdin, process.stdout, process.stderr
        self._process, self._doubts = process, doubts

    def wait(self, timeout: float | None = None) -> int | None:
        code = self._process.wait(timeout)
        self._doubts |= _signal_doubt(code)
        return code

    def signal(self, number: int) -> None:
        self._stop_observing()
        self._process.signal(number)

    def stop(self, grace: float = 5) -> None:
        self._stop_observing()
        self._process.stop(grace)

    def _stop_observing(self) -> None:
        self.wait(0)
        self._doubts = set()


def _signal_doubt(code: int | None) -> set[str]:
    """A shell adds 128 to the number of the signal that ended its child."""
    number = -code if code and code < 0 else (code or 0) - 128
    if number in FROM_OUTSIDE:
        return {KILLED}
    return {CRASHED} if 0 < number < 32 else set()
