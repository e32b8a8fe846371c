"""A language that builds and tests in steps, and says only what those steps are."""

from __future__ import annotations

import re
import shlex
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_retort.errors import BenchError, NotMeasured
from pytest_retort.languages.common.coverage import LineHits, share_run
from pytest_retort.languages.common.job import (
    TOO_SLOW,
    BuildJob,
    WorkFault,
    build_fault,
    first_error,
    output_tail,
)
from pytest_retort.languages.common.sources import UnreadableReport, text_of
from pytest_retort.languages.protocol import Language, Site, SuiteRequest
from pytest_retort.sandboxes.protocol import Completed
from pytest_retort.values.score import CaseResult, SuiteResult

SHELL_SYNTAX = re.compile(r"[;&|<>$`*?()\n]")
BLAMES_COVERAGE = re.compile(r"(?i)coverage|jacoco|gcov|profiler_builtins|clang_rt\.profile")

Finding = tuple[Path, int, str]  # the file, the line, and what tells it from others on that line

# gcc, clang, swiftc, javac and erlc
USUAL = re.compile(r"^(?P<file>[^\s:][^:\n]*):(?P<line>\d+):(?P<what>(\d+:)? [Ww]arning: .*)", re.M)


@dataclass(frozen=True, kw_only=True)
class RawResult:
    """What a runner left behind."""

    result: Completed
    cases: Sequence[CaseResult]
    lines: Callable[[], LineHits] | None = None  # called only if coverage is wanted


class Toolchain(Language):
    runners: tuple[str, ...] = ()  # how a task's `test` may begin, and still give a report

    @abstractmethod
    def test(self, job: BuildJob, request: SuiteRequest) -> RawResult | None:
        """Build and test; None if there is nothing to run. Raises WorkFault."""

    @abstractmethod
    def findings(self, job: BuildJob, files: Sequence[Path]) -> Iterable[Finding]:
        """What the linter says of `files`, and perhaps of others."""

    def reads_command(self, command: str) -> bool:
        is_plain = not SHELL_SYNTAX.search(command)
        return is_plain and any(f"{command} ".startswith(f"{start} ") for start in self.runners)

    def run_tests(self, site: Site, request: SuiteRequest) -> SuiteResult:
        result = self._run_once(site, request)
        said = (result.problem or "").replace(str(site.path), "")
        if request.coverage and BLAMES_COVERAGE.search(said) and not said.startswith(TOO_SLOW):
            # Our measuring must never be why the work fails.
            plain = self._run_once(site, replace(request, coverage=False))
            if not plain.problem:
                reason = said.partition("\n")[0]
                return replace(plain, coverage_note=f"with coverage on, {reason}")
        return result

    def lint(self, site: Site, project: Path, files: Sequence[Path]) -> int:
        wanted = {(project / file).resolve() for file in files if file.suffix in self.suffixes}
        if not wanted:
            return 0
        try:
            found = set(self.findings(BuildJob(self, site, project), sorted(wanted)))
        except WorkFault as fault:
            raise NotMeasured(str(fault).partition("\n")[0]) from fault
        placed = {((project / file).resolve(), line, what) for file, line, what in found}
        return sum(file in wanted for file, _, _ in placed)

    def _run_once(self, site: Site, request: SuiteRequest) -> SuiteResult:
        job = BuildJob(self, site, request.project)
        try:
            if request.command and not self.reads_command(request.command):
                job.runner = "the task's command"
                result = job.run(["sh", "-c", request.command])
                ran: RawResult | None = RawResult(
                    result=result, cases=[whole_run(request.command, result)]
                )
            else:
                ran = self.test(job, request)
            if ran is None or not (ran.cases or ran.result.returncode):
                return SuiteResult(runner=job.runner, coverage_note="no test ran")
            if not ran.cases:
                raise build_fault(ran.result)
        except NotMeasured as reason:
            raise BenchError(f"the tests could not be checked: {reason}") from reason
        except (WorkFault, UnreadableReport) as fault:
            return SuiteResult(problem=str(fault), runner=job.runner, coverage_note="no test ran")
        coverage, note = _coverage(job, request, ran)
        return SuiteResult(
            cases=tuple(ran.cases),
            problem=_unexplained_failure(job, ran),
            coverage=coverage,
            coverage_note=note,
            runner=job.runner,
        )


def command_or(request: SuiteRequest, *usual: str) -> list[str]:
    """The words of the task's `test` if it has one."""
    return shlex.split(request.command) if request.command else list(usual)


def whole_run(name: str, result: Completed) -> CaseResult:
    """One case for a runner that gives nothing but an exit code."""
    if result.returncode:
        return CaseResult(id=name, outcome="failed", message=output_tail(result))
    return CaseResult(id=name, outcome="passed")


def without_own_skips(request: SuiteRequest, cases: Sequence[CaseResult]) -> list[CaseResult]:
    """Where the work's tests run beside the task's, it is free to skip its own."""
    text = "\n".join(text_of(request.project / file) for file in request.files)
    given = set(re.findall(r"\w+", text))
    return [
        case
        for case in cases
        if case.outcome != "skipped"
        or not request.files
        or case.id.partition("(")[0].rpartition("::")[2] in given
    ]


def warnings_in(output: str, pattern: re.Pattern[str] = USUAL) -> list[Finding]:
    return [(Path(m["file"]), int(m["line"]), m["what"]) for m in pattern.finditer(output)]


def _unexplained_failure(job: BuildJob, ran: RawResult) -> str | None:
    code = ran.result.returncode
    if not code or any(case.outcome == "failed" for case in ran.cases):
        return None
    return (
        f"{job.runner} exited with code {code} though no test failed: {first_error(ran.result)}\n"
        f"{output_tail(ran.result)}"
    )


def _coverage(
    job: BuildJob, request: SuiteRequest, ran: RawResult
) -> tuple[float | None, str | None]:
    if not request.coverage:
        return None, "coverage was not asked for"
    if ran.lines is None:
        return None, f"{job.runner} gives no coverage"
    try:
        return share_run(ran.lines(), job.language, job.project), None
    except (NotMeasured, UnreadableReport) as reason:
        return None, str(reason)
