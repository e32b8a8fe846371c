"""Start the checks' process, and answer its calls until it reports."""

from __future__ import annotations

import os
import site
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from pytest_retort.errors import BadInput, BenchError, MissingProgram, Place
from pytest_retort.process import started_program
from pytest_retort.sandboxes.protocol import Box
from pytest_retort.scoring.build import Build
from pytest_retort.scoring.checks.host import Host
from pytest_retort.scoring.checks.values import (
    Breakage,
    ChecksResult,
    OwnTests,
    Subject,
    Timeouts,
)
from pytest_retort.scoring.checks.wire import Call, Reply, next_call
from pytest_retort.task.checkout import cache_root
from pytest_retort.values.task import Task
from pytest_retort.workspace.layout import Workspace

USUAL_TIMEOUTS = Timeouts()
COLLECTION_SECONDS = 120
# What finds this interpreter's packages and the browser. No credential, proxy or pytest setting.
PASSED_ON = ("PATH", "PYTHONHOME", "PYTHONPATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
LAST_WORDS_BYTES = 600


def loading_checks(
    task: Task, workspace: Workspace, log: Path
) -> AbstractContextManager[ChecksProcess | None]:
    """Apart from `run_checks`, so that they can load while the work's own tests run."""
    if task.checks_folder is None:
        return nullcontext()
    # A check that hands `tmp_path` to the solution must work in every sandbox.
    options = [f"--basetemp={workspace.scratch() / 'checks'}"]
    return started_checks(task.checks_folder.resolve(), options, log)


def run_checks(
    child: ChecksProcess | None,
    task: Task,
    workspace: Workspace,
    box: Box,
    *,
    project: Path,
    tests: Callable[[], OwnTests],
    limits: Timeouts = USUAL_TIMEOUTS,
    build: Build | None = None,
) -> ChecksResult:
    """The solution's faults are in the result; the bench's and the task's raise BenchError."""
    if child is None:
        return ChecksResult()
    build = build or Build(workspace, project, limits.build)
    subject = Subject(
        path=build.folder,
        root=workspace.path,
        cache=cache_root() / "checks",
        language=workspace.language.name,
        seed=workspace.baseline,
        env=dict(workspace.spec.env),
        limits=limits,
    )
    with closing(Host(task, workspace, box, subject, tests, build)) as host:
        report = child.serve(host.answer, limits.build + 3 * limits.check)
    if isinstance(report, ChecksResult):
        return report
    raise _error(report)


def _error(breakage: Breakage) -> BenchError:
    if breakage.missing_program:
        return MissingProgram(breakage.problem)
    place = f"{Place(breakage.file, breakage.line)}: " if breakage.file else ""
    return BenchError(f"the checks could not run: {place}{breakage.problem}")


def prove_importable(task: Task) -> None:
    """Raises BadInput for a broken check, and MissingProgram for a fixture that cannot run here."""
    if task.checks_folder is None:
        return
    # Not cached: the answer also depends on what is installed, and takes a quarter of a second.
    with (
        tempfile.TemporaryDirectory(prefix="retort-") as folder,
        started_checks(
            task.checks_folder.resolve(), ["--setup-plan"], Path(folder, "log")
        ) as child,
    ):
        report = child.serve(_refuse, COLLECTION_SECONDS)
    if not isinstance(report, Breakage):
        return
    if report.missing_program:
        raise MissingProgram(f"{task.name}: {report.problem}")
    raise BadInput(
        f"{report.problem.rstrip('.')}.",
        cure="Checks may import the standard library, installed packages and modules beside them, "
        "but never the solution: see docs/checks.md.",
        place=Place(report.file or task.checks_folder, report.line),
    )


def _refuse(call: Call) -> None:
    raise BadInput(f"a check asked for {call.name!r} while it was being collected.")


@dataclass(frozen=True)
class ChecksProcess:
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
def started_checks(checks: Path, options: Sequence[str], log: Path) -> Iterator[ChecksProcess]:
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
        yield ChecksProcess(ours, log)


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
