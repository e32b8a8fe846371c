"""Start the child pytest, and answer its calls until it reports."""

from __future__ import annotations

import os
import site
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pytest_retort.errors import BenchError
from pytest_retort.process import started_program
from pytest_retort.scoring.checks.values import Breakage, ChecksResult
from pytest_retort.scoring.checks.wire import Call, Reply, next_call

# What finds this interpreter's packages and the browser. No credential, proxy or pytest setting.
PASSED_ON = ("PATH", "PYTHONHOME", "PYTHONPATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
LAST_WORDS_BYTES = 600


@dataclass(frozen=True)
class Child:
    """pytest on a task's checks. It loads them at once, and runs none until it is served."""

    link: socket.socket
    log: Path

    def serve(self, answer: Callable[[Call], None], silence: float) -> ChecksResult | Breakage:
        """A child that says nothing for `silence` seconds is broken."""
        self.link.settimeout(silence)
        while call := _await_call(self.link, silence):
            if call.name not in ("begin", "report"):
                answer(call)
                continue
            call.answer(Reply())
            if call.name == "report":
                report: ChecksResult | Breakage = call.arguments[0]
                return report
        last_words = self.log.read_bytes()[-LAST_WORDS_BYTES:].decode(errors="replace").strip()
        return Breakage(problem=f"the checks' process ended with no result. {last_words}".strip())


def _await_call(link: socket.socket, silence: float) -> Call | None:
    try:
        return next_call(link)
    except TimeoutError:
        raise BenchError(f"the checks' process said nothing for {silence:g} s") from None


@contextmanager
def started_child(checks: Path, options: Sequence[str], log: Path) -> Iterator[Child]:
    log.parent.mkdir(parents=True, exist_ok=True)
    ours, theirs = socket.socketpair()
    module = "pytest_retort.scoring.checks.child"
    with (
        ours,
        theirs,
        tempfile.TemporaryDirectory(prefix="retort-", ignore_cleanup_errors=True) as home,
        log.open("wb") as output,
        started_program(
            [sys.executable, "-P", "-m", module, str(theirs.fileno()), checks, *options],
            cwd=Path(home),
            env=_environment(home),
            stdout=output,
            stderr=output,
            pass_fds=[theirs.fileno()],
        ),
    ):
        theirs.close()
        yield Child(ours, log)


def _environment(home: str) -> dict[str, str]:
    return {
        **{name: os.environ[name] for name in PASSED_ON if name in os.environ},
        "HOME": home,
        "TMPDIR": home,
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONHASHSEED": "0",
        "PYDANTIC_DISABLE_PLUGINS": "__all__",
        "PYTHONUTF8": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
