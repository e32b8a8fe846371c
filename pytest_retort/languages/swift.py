"""Swift: SwiftPM, with XCTest or Swift Testing."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pytest_retort.errors import NotMeasured
from pytest_retort.languages.common.job import Job, WorkFault, output_of
from pytest_retort.languages.common.lines import LineHits
from pytest_retort.languages.common.sources import leaving_no, remove_output, text_of
from pytest_retort.languages.common.toolchain import (
    Finding,
    Ran,
    Toolchain,
    command_or,
    without_own_skips,
)
from pytest_retort.languages.common.warnings import warnings_in
from pytest_retort.languages.protocol import Language, SuiteRequest
from pytest_retort.languages.reports.cases import read_xctest
from pytest_retort.languages.reports.coverage import read_llvm_json
from pytest_retort.languages.reports.junit import read_junit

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

    def test(self, job: Job, request: SuiteRequest) -> Ran | None:
        job.runner = "swift test"
        if not self.marks_project(job.project):
            return None
        _remove_builds(job)
        # XCTest's own report needs --parallel, and calls a skipped test passed.
        options = [f"--xunit-output={job.scratch / 'report.xml'}"]
        if request.coverage:
            options.append("--enable-code-coverage")
        with leaving_no(job.project / "Package.resolved"):
            result = job.run([*command_or(request, "swift", "test"), *options])
        if result.returncode and "error: no tests found" in result.stderr:
            return None
        if result.truncated:
            raise WorkFault("the tests printed too much for their results to be read")
        reported = read_junit(*sorted(job.scratch.glob("report*.xml")))
        cases = read_xctest(result.stdout)
        cases += [replace(case, id=case.id.removesuffix("()")) for case in reported]
        return Ran(
            result=result, cases=without_own_skips(request, cases), lines=lambda: _lines(job)
        )

    def declared_dependencies(self, project: Path) -> frozenset[str]:
        return frozenset(PACKAGE.findall(text_of(project / "Package.swift")))

    def findings(self, job: Job, files: Sequence[Path]) -> Iterable[Finding]:
        _remove_builds(job)
        with leaving_no(job.project / "Package.resolved"):
            return warnings_in(output_of(job.build(["swift", "build", "--build-tests"])))


def _remove_builds(job: Job) -> None:
    """The checked-out dependencies stay, and so do the system's compiled modules."""
    built = job.project.glob(".build/*-*/debug/*")
    remove_output(job.project, [path for path in built if path.name != "ModuleCache"])


def _lines(job: Job) -> LineHits:
    reports = list(job.project.glob(".build/*-*/debug/codecov/*.json"))
    if not reports:
        raise NotMeasured("SwiftPM reports coverage only when all tests pass")
    return read_llvm_json(reports[0])


def pytest_retort_languages() -> list[Language]:
    return [Swift()]
