"""Swift: SwiftPM, with XCTest or Swift Testing."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pytest_retort.errors import NotMeasured
from pytest_retort.languages.common.cases import read_junit, read_xctest
from pytest_retort.languages.common.coverage import LineHits, read_llvm_json
from pytest_retort.languages.common.job import BuildJob, WorkFault, output_of
from pytest_retort.languages.common.sources import remove_output, removing_new, text_of
from pytest_retort.languages.common.toolchain import (
    Finding,
    RawResult,
    Toolchain,
    command_or,
    warnings_in,
    without_own_skips,
)
from pytest_retort.languages.protocol import Language, SuiteRequest

PACKAGE = re.compile(r'\.package\s*\([^)]*?url:\s*"[^"]*/([^"/]+?)(?:\.git)?"')


class Swift(Toolchain):
    name = "swift"
    title = "Swift"
    version_command = ("swift", "--version")
    install_hint = "Install Swift 6 or later; on macOS, all of Xcode, which has XCTest."
    test_note = "Your tests are run with `swift test`. Use XCTest or Swift Testing."
    suffixes = (".swift",)
    project_files = ("Package.swift",)
    runners = ("swift test",)

    def test(self, job: BuildJob, request: SuiteRequest) -> RawResult | None:
        job.runner = "swift test"
        if not self.marks_project(job.project):
            return None
        _remove_builds(job)
        # XCTest's own report needs --parallel, and calls a skipped test passed.
        options = [f"--xunit-output={job.scratch / 'report.xml'}"]
        if request.coverage:
            options.append("--enable-code-coverage")
        with removing_new(job.project / "Package.resolved"):
            result = job.run([*command_or(request, "swift", "test"), *options])
        if result.returncode and "error: no tests found" in result.stderr:
            return None
        if result.truncated:
            raise WorkFault("the tests printed too much for their results to be read")
        reported = read_junit(*sorted(job.scratch.glob("report*.xml")))
        cases = read_xctest(result.stdout)
        cases += [replace(case, id=case.id.removesuffix("()")) for case in reported]
        return RawResult(
            result=result, cases=without_own_skips(request, cases), lines=lambda: _lines(job)
        )

    def declared_dependencies(self, project: Path) -> frozenset[str]:
        return frozenset(PACKAGE.findall(text_of(project / "Package.swift")))

    def findings(self, job: BuildJob, files: Sequence[Path]) -> Iterable[Finding]:
        _remove_builds(job)
        with removing_new(job.project / "Package.resolved"):
            return warnings_in(output_of(job.build(["swift", "build", "--build-tests"])))


def _remove_builds(job: BuildJob) -> None:
    """The checked-out dependencies stay, and so do the system's compiled modules."""
    built = job.project.glob(".build/*-*/debug/*")
    remove_output(job.project, [path for path in built if path.name != "ModuleCache"])


def _lines(job: BuildJob) -> LineHits:
    reports = list(job.project.glob(".build/*-*/debug/codecov/*.json"))
    if not reports:
        raise NotMeasured("SwiftPM reports coverage only when all tests pass")
    return read_llvm_json(reports[0])


def pytest_retort_languages() -> list[Language]:
    return [Swift()]
