"""C#: dotnet test. Coverage is coverlet's, where the test project has it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from pytest_retort.errors import NotMeasured
from pytest_retort.languages.common.caches import downloads
from pytest_retort.languages.common.cases import read_trx
from pytest_retort.languages.common.coverage import LineHits, read_cobertura
from pytest_retort.languages.common.job import BuildJob, build_fault, output_of
from pytest_retort.languages.common.sources import files_like, remove_output, text_of
from pytest_retort.languages.common.toolchain import (
    Finding,
    RawResult,
    Toolchain,
    command_or,
    warnings_in,
    without_own_skips,
)
from pytest_retort.languages.protocol import Environment, Language, SuiteRequest

TEST_PROJECT = re.compile(r"(?i)Microsoft\.NET\.Test\.Sdk|MSTest\.Sdk|<IsTestProject>\s*true")
PACKAGE = re.compile(r'<PackageReference\s[^>]*?Include="([^"]+)"')
WARNING = re.compile(r"^\s*(?P<file>.+\.cs)\((?P<line>\d+)(?P<what>,[\d,]+\): warning \w+)", re.M)
# A build server would outlive the command.
QUIET = ("--nologo", "--disable-build-servers", "-tl:off", "-p:NuGetAudit=false")


class CSharp(Toolchain):
    name = "csharp"
    title = "C#"
    version_command = ("dotnet", "--version")
    install_hint = "Install the .NET SDK, 8 or later."
    test_note = (
        "Your tests are run with `dotnet test` on each project that refers to "
        "Microsoft.NET.Test.Sdk. Add coverlet.collector to it, so that coverage can be measured."
    )
    suffixes = (".cs",)
    project_files = ("*.sln", "*.slnx", "*.csproj")
    runners = ("dotnet test",)

    def environment(self, private: Path, cache: Path) -> Environment:
        return Environment(
            env={
                "NUGET_PACKAGES": str(downloads(private)),
                "DOTNET_NOLOGO": "true",
                "DOTNET_CLI_TELEMETRY_OPTOUT": "true",
                "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "true",
                "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
            }
        )

    def find_project(self, path: Path) -> Path:
        """With no solution file, the folder that holds all of the projects."""
        found = super().find_project(path)
        holds_all = all(file.is_relative_to(found) for file in files_like(path, "*.csproj"))
        return found if holds_all else path

    def is_test(self, file: PurePosixPath) -> bool:
        return super().is_test(file) or any(re.search(r"Tests?$", p) for p in file.parts[:-1])

    def test(self, job: BuildJob, request: SuiteRequest) -> RawResult | None:
        job.runner = "dotnet test"
        projects = _without_old_builds(job)
        tests = [file for file in projects if TEST_PROJECT.search(text_of(file))]
        if not tests:
            return None
        results = job.scratch / "results"
        options = [*QUIET, "--logger=trx", f"--results-directory={results}"]
        has_coverlet = any("coverlet.collector" in text_of(file) for file in tests)
        if request.coverage and has_coverlet:
            options.append("--collect=XPlat Code Coverage")
        commands = [command_or(request, "dotnet", "test", str(file)) for file in tests]
        runs = []
        for command in commands[:1] if request.command else commands:
            before = set(results.glob("*.trx"))
            runs.append(job.run([*command, *options]))
            if runs[-1].returncode and set(results.glob("*.trx")) == before:
                raise build_fault(runs[-1])
        cases = [case for report in sorted(results.glob("*.trx")) for case in read_trx(report)]
        worst = max(runs, key=lambda result: abs(result.returncode))
        return RawResult(
            result=worst, cases=without_own_skips(request, cases), lines=lambda: _lines(results)
        )

    def declared_dependencies(self, project: Path) -> frozenset[str]:
        manifests = files_like(project, "*.csproj", "Directory.Build.props")
        return frozenset(name for file in manifests for name in PACKAGE.findall(text_of(file)))

    def findings(self, job: BuildJob, files: Sequence[Path]) -> Iterable[Finding]:
        options = [*QUIET, "-p:AnalysisMode=Recommended", "-p:TreatWarningsAsErrors=false"]
        projects = _without_old_builds(job)
        if not projects:
            raise NotMeasured("there is no project to build")
        for project in projects:
            result = job.build(["dotnet", "build", str(project), *options])
            yield from warnings_in(output_of(result), WARNING)


def _without_old_builds(job: BuildJob) -> list[Path]:
    """The projects. What they restored stays; what they compiled goes."""
    projects = files_like(job.project, "*.csproj")
    remove_output(job.project, [project.parent / "obj" / "Debug" for project in projects])
    return projects


def _lines(results: Path) -> LineHits:
    reports = list(results.glob("*/coverage.cobertura.xml"))
    if not reports:
        raise NotMeasured("no test project refers to the package coverlet.collector")
    return [hit for report in reports for hit in read_cobertura(report)]


def pytest_retort_languages() -> list[Language]:
    return [CSharp()]
