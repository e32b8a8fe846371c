"""C, C++ and Objective-C: CMake with ctest, or make; and coverage by gcov."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pytest_retort.errors import NotMeasured
from pytest_retort.languages.common.cases import case, read_junit, read_tap
from pytest_retort.languages.common.coverage import LineHits, read_gcov
from pytest_retort.languages.common.job import BuildJob, output_of
from pytest_retort.languages.common.sources import files_like, remove_output, text_of
from pytest_retort.languages.common.toolchain import (
    Finding,
    RawResult,
    Toolchain,
    command_or,
    warnings_in,
    whole_run,
)
from pytest_retort.languages.protocol import Language, SuiteRequest
from pytest_retort.sandboxes.protocol import Completed
from pytest_retort.trees import copy_tree, files_below

WHOLE_RUN = "all"  # the one case of a test program that names none
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
COMPILED = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"!<ar")
STALE = (".git", "*.gcda", "*.gcno", "CMakeCache.txt", "CMakeFiles", "CTestTestfile.cmake")
# From make's own list of rules, which has those of included files too.
TEST_RULES = "make -pRrq : 2>/dev/null | grep -B1 -E '^(test|check|tests):'"
TEST_TARGET = re.compile(r"(?<!# Not a target:\n)^(test|check|tests):", re.MULTILINE)
CMAKE_PACKAGE = re.compile(
    r"(?i)(?:find_package|FetchContent_Declare|CPMAddPackage)\s*\(\s*([\w-]+)"
)
LINKED_LIBRARY = re.compile(r"(?:^|[\s=])-l([\w+-]+)")
PART_OF_THE_SYSTEM = {"threads", "pkgconfig", "m", "pthread", "dl", "rt", "objc", "stdc++"}


class Native(Toolchain):
    test_note = (
        "With a CMakeLists.txt, your tests are run with `cmake -B build`, `cmake --build build` "
        "and `ctest` in build/, and each `add_test` counts as one test. Otherwise they are run "
        "with `make` and `make test`, which must exit with 0 only if all pass; print a line "
        "`ok - NAME` or `not ok - NAME` for each test, or they all count as one."
    )
    project_files = ("CMakeLists.txt", *MAKEFILES)
    runners = ("make",)

    def test(self, job: BuildJob, request: SuiteRequest) -> RawResult | None:
        if not self.marks_project(job.project):
            return None
        # The counters also show whether the task's own test files were run.
        build = Build(job, ["--coverage"] if request.coverage or request.files else [])
        by_ctest = build.by_cmake and not request.command
        ran = _ctest(job, build) if by_ctest else _make(job, build, request)
        return _with_task_files(job, build, ran, request.files) if ran and request.files else ran

    def holds_tests(self, project: Path, file: PurePosixPath) -> bool:
        return super().holds_tests(project, file) and not file.suffix.startswith(".h")

    def declared_dependencies(self, project: Path) -> frozenset[str]:
        names: set[str] = set()
        for file in files_like(project, *self.project_files):
            names.update(
                CMAKE_PACKAGE.findall(text_of(file)), LINKED_LIBRARY.findall(text_of(file))
            )
        return frozenset(name.lower() for name in names) - PART_OF_THE_SYSTEM

    def findings(self, job: BuildJob, files: Sequence[Path]) -> Iterable[Finding]:
        build = Build(job, ["-Wall", "-Wextra", "-Wno-error"])
        output = output_of(build.everything())
        if not any(build.compilers.glob("used-*")):
            raise NotMeasured("the build called no compiler by its usual name")
        return [(build.original(file), line, what) for file, line, what in warnings_in(output)]


class C(Native):
    name = "c"
    title = "C"
    version_command = ("cc", "--version")
    install_hint = "Install gcc or clang, make and CMake 3.21 or later."
    suffixes = (".c", ".h")


class Cpp(Native):
    name = "cpp"
    title = "C++"
    version_command = ("c++", "--version")
    install_hint = "Install g++ or clang, make and CMake 3.21 or later."
    suffixes = (".cpp", ".cc", ".cxx", ".hpp", ".hh", ".h")


class ObjectiveC(Native):
    name = "objc"
    title = "Objective-C"
    version_command = ("clang", "--version")
    install_hint = "Install Xcode's command-line tools, or clang and GNUstep Base; make and CMake."
    suffixes = (".m", ".mm", ".h")


class Build:
    """A copy of the work without what was compiled before, built by compilers with our options."""

    def __init__(self, job: BuildJob, options: Sequence[str]) -> None:
        self.job, self.compilers = job, job.scratch / "compilers"
        self.by_cmake = (job.project / "CMakeLists.txt").exists()
        # A project one folder down may read files that lie beside it.
        top = job.site.path if job.project.is_relative_to(job.site.path) else job.project
        self.folder = job.scratch / "work" / job.project.relative_to(top)
        copy_tree(top, job.scratch / "work", *STALE, copy=_copy_unless_compiled)
        remove_output(self.folder, [self.folder / "build"] if self.by_cmake else [])
        job.build([str(job.helper("compilers.sh")), str(self.compilers), *options])

    def command(self, *args: str) -> list[str]:
        self.job.need(args[0])
        return ["sh", "-c", 'PATH="$0:$PATH" exec "$@"', str(self.compilers), *args]

    def everything(self) -> Completed:
        if not self.by_cmake:
            return self.job.build(self.command("make"), cwd=self.folder)
        self.job.build(self.command("cmake", "-B", "build"), cwd=self.folder)
        jobs = str(os.cpu_count() or 1)
        return self.job.build(
            self.command("cmake", "--build", "build", "-j", jobs), cwd=self.folder
        )

    def original(self, file: Path) -> Path:
        return self.job.project / os.path.relpath(self.folder / file, self.folder)

    def lines(self) -> LineHits:
        found = map(str, files_below(self.folder, "*.gcno"))
        notes = [file for file in found if "CompilerId" not in file]
        if not notes:
            raise NotMeasured("the build called no compiler by its usual name")
        by_llvm = (self.compilers / "used-clang").exists() and self.job.site.box.which("llvm-cov")
        gcov = ["llvm-cov", "gcov"] if by_llvm else ["gcov"]
        report = self.job.scratch / "lines.gcov"
        self.job.tool([*gcov, "-t", *notes], cwd=self.folder, into=report)
        return [(self.original(file), line, ran) for file, line, ran in read_gcov(report)]


def _ctest(job: BuildJob, build: Build) -> RawResult:
    job.runner = "ctest"
    build.everything()
    report = job.scratch / "report.xml"
    ctest = build.command("ctest", "--output-on-failure", "--output-junit", str(report))
    result = job.run(ctest, cwd=build.folder / "build")
    return RawResult(
        result=result, cases=read_junit(report) if report.exists() else (), lines=build.lines
    )


def _make(job: BuildJob, build: Build, request: SuiteRequest) -> RawResult | None:
    job.runner = "make"
    if not build.by_cmake:
        build.everything()
    targets = TEST_TARGET.findall(job.run(["sh", "-c", TEST_RULES], cwd=build.folder).stdout)
    if not (targets or request.command):
        return None
    target = "test" if "test" in targets or not targets else targets[0]
    words = command_or(request, "make", target)
    result = job.run(build.command(*words), cwd=build.folder)
    # An instrumented program leaves a .gcda file when it exits: without one, nothing was tested.
    compiled, ran = (any(files_below(build.folder, pattern)) for pattern in ("*.gcno", "*.gcda"))
    if compiled and not ran and not result.returncode:
        return None
    cases = read_tap(result.stdout) or [whole_run(WHOLE_RUN, result)]
    return RawResult(result=result, cases=cases, lines=build.lines)


def _with_task_files(
    job: BuildJob, build: Build, ran: RawResult, files: Sequence[Path]
) -> RawResult:
    """The work's build files say what runs, and may leave one of the task's tests out."""
    executed = {file.resolve() for file, _, did_run in build.lines() if did_run}
    cases = [each for each in ran.cases if each.id != WHOLE_RUN]
    for file in files:
        case_id = f"{os.path.relpath(job.project / file, job.project)}::{WHOLE_RUN}"
        if (job.project / file).resolve() not in executed and not ran.result.returncode:
            cases.append(case(case_id, "failed", "the project's build files do not run it"))
        elif any(each.id == WHOLE_RUN for each in ran.cases):
            cases.append(whole_run(case_id, ran.result))
    return replace(ran, cases=cases)


def _copy_unless_compiled(source: str, target: str) -> None:
    if Path(source).is_file():
        with Path(source).open("rb") as file:
            if file.read(4) in COMPILED:
                return
        shutil.copy2(source, target)


def pytest_retort_languages() -> list[Language]:
    return [C(), Cpp(), ObjectiveC()]
