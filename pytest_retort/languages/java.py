"""Java: Maven and Gradle."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pytest_retort.errors import NotMeasured
from pytest_retort.languages.common.caches import downloads
from pytest_retort.languages.common.cases import read_junit
from pytest_retort.languages.common.job import BuildJob, build_fault, output_of
from pytest_retort.languages.common.jvm import (
    coverage_agent,
    jacoco_lines,
    maven_repository,
    warm_maven,
)
from pytest_retort.languages.common.sources import (
    UnreadableReport,
    expecting,
    files_like,
    remove_output,
    report_xml,
    text_of,
)
from pytest_retort.languages.common.toolchain import (
    Finding,
    RawResult,
    Toolchain,
    command_or,
    warnings_in,
)
from pytest_retort.languages.protocol import Environment, Language, Site, SuiteRequest
from pytest_retort.sandboxes.protocol import Completed
from pytest_retort.values.score import CaseResult

JUNIT = "org.junit.jupiter:junit-jupiter:5.11.4"
USUAL_TEST = "class UsualTest { @org.junit.jupiter.api.Test void runs() {} }"
GRADLE_FILES = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
MAVEN_OUTPUT = ("classes", "test-classes", "maven-status", "surefire-reports")
MAVEN_WARNING = re.compile(r"^\[WARNING\] (?P<file>.+\.java):\[(?P<line>\d+)(?P<what>.*)", re.M)
MAVEN_BROKE = re.compile(r"^\[ERROR\] Failed to execute goal (?!.*surefire).*", re.MULTILINE)
GRADLE_BROKE = re.compile(r"^Execution failed for task '.*:compile\w+'", re.MULTILINE)
GRADLE_PACKAGE = re.compile(r"""["']([\w.-]+:[\w.-]+)(?::[^"'\s]*)?["']""")


class Java(Toolchain):
    name = "java"
    title = "Java"
    version_command = ("javac", "-version")
    install_hint = "Install a JDK (17 or later) and Maven; for Gradle projects, Gradle 8 or later."
    test_note = "Your tests are run with `mvn test`, or with `gradle test` if there is no pom.xml."
    suffixes = (".java",)
    project_files = ("pom.xml", *GRADLE_FILES)
    runners = ("mvn", "gradle")

    def environment(self, private: Path, cache: Path) -> Environment:
        own_repository = f"-Dmaven.repo.local={maven_repository(private)}"
        return Environment(
            env={
                "MAVEN_OPTS": f"{os.environ.get('MAVEN_OPTS', '')} {own_repository}".strip(),
                "GRADLE_USER_HOME": str(downloads(private) / "gradle"),
            }
        )

    def provision(self, site: Site) -> None:
        warm_maven(site, "package", [JUNIT], {"src/test/java/UsualTest.java": USUAL_TEST})

    def test(self, job: BuildJob, request: SuiteRequest) -> RawResult | None:
        if not self.marks_project(job.project):
            return None
        agent = coverage_agent(job) if request.coverage else None
        only = ",".join(file.stem for file in request.files if file.suffix == ".java")
        test = _maven if _uses_maven(job, request.command) else _gradle
        return test(job, request, agent, only)

    def declared_dependencies(self, project: Path) -> frozenset[str]:
        names: set[str] = set()
        for pom in files_like(project, "pom.xml"):
            try:
                with expecting(pom, "a POM"):
                    listed = report_xml(pom, "project").iterfind("{*}dependencies/{*}dependency")
            except UnreadableReport as reason:
                raise NotMeasured(str(reason)) from reason
            names |= {f"{d.findtext('{*}groupId')}:{d.findtext('{*}artifactId')}" for d in listed}
        for script in files_like(project, "build.gradle", "build.gradle.kts", "*.versions.toml"):
            names.update(GRADLE_PACKAGE.findall(text_of(script)))
        return frozenset(names)

    def findings(self, job: BuildJob, files: Sequence[Path]) -> Iterable[Finding]:
        if not _uses_maven(job, None):
            result = job.build([*_gradle_call(job), "testClasses"], env={"RETORT_LINT": "yes"})
            return warnings_in(output_of(result))
        _remove_maven_output(job)
        options = ["-Dmaven.compiler.fork=true", "-Dmaven.compiler.showWarnings=true"]
        every_warning = {"JDK_JAVAC_OPTIONS": "-Xlint:all -Xmaxwarns 10000"}
        result = job.build(["mvn", "-B", *options, "test-compile"], env=every_warning)
        return warnings_in(output_of(result), MAVEN_WARNING)


def _uses_maven(job: BuildJob, command: str | None) -> bool:
    return command.startswith("mvn") if command else (job.project / "pom.xml").exists()


def _maven(job: BuildJob, request: SuiteRequest, agent: str | None, only: str) -> RawResult:
    job.runner = "Maven"
    targets = _remove_maven_output(job)
    # The project's own JaCoCo would clash with ours.
    options = ["-B", "-ntp", "--fail-at-end", "-DskipTests=false", "-Djacoco.skip=true"]
    if agent:  # the one way to add a JVM option that no <argLine> of the project overrides
        options.append(f"-Dmaven.surefire.debug={agent}")
    if only:
        options += [f"-Dtest={only}", "-Dsurefire.failIfNoSpecifiedTests=false"]
    result = job.run([*command_or(request, "mvn", "test"), *options])
    _raise_if_broken(result, MAVEN_BROKE)
    reports = [file for target in targets for file in target.glob("surefire-reports/TEST-*.xml")]
    classes = [target / "classes" for target in targets if (target / "classes").is_dir()]
    return RawResult(result=result, cases=_cases(reports), lines=lambda: jacoco_lines(job, classes))


def _remove_maven_output(job: BuildJob) -> list[Path]:
    """Surefire cannot be told where to write, so its folders must start empty."""
    targets = [pom.parent / "target" for pom in files_like(job.project, "pom.xml")]
    linked = [target for target in targets if target.is_symlink()]
    output = [target / name for target in targets for name in MAVEN_OUTPUT]
    remove_output(job.project, [*linked, *output])
    return targets


def _gradle(job: BuildJob, request: SuiteRequest, agent: str | None, only: str) -> RawResult:
    job.runner = "Gradle"
    reports = job.scratch / "reports"
    env = {"RETORT_REPORTS": str(reports), "RETORT_AGENT": agent or "", "RETORT_ONLY": only}
    tasks = command_or(request, "gradle", "test")[1:]
    result = job.run([*_gradle_call(job), "--continue", *tasks], env=env)
    _raise_if_broken(result, GRADLE_BROKE)
    modules = {script.parent for script in files_like(job.project, *GRADLE_FILES)}
    classes = [folder for module in modules for folder in module.glob("build/classes/java/main")]
    cases = _cases(reports.glob("*/TEST-*.xml"))
    return RawResult(result=result, cases=cases, lines=lambda: jacoco_lines(job, classes))


def _gradle_call(job: BuildJob) -> list[str]:
    """The project's wrapper would download a Gradle of its own, so it is the second choice."""
    by_wrapper = not job.site.box.which("gradle") and (job.project / "gradlew").exists()
    fresh = ["--no-daemon", "--no-build-cache", "--no-configuration-cache", "--console=plain"]
    program = ["sh", "gradlew"] if by_wrapper else ["gradle"]
    return [*program, *fresh, "--init-script", str(job.helper("init.gradle"))]


def _raise_if_broken(result: Completed, sign: re.Pattern[str]) -> None:
    """One module may fail to build after the tests of another have passed."""
    if result.returncode and sign.search(output_of(result)):
        raise build_fault(result)


def _cases(reports: Iterable[Path]) -> list[CaseResult]:
    """Gradle writes `adds()` where Maven writes `adds`."""
    return [replace(case, id=case.id.removesuffix("()")) for case in read_junit(*sorted(reports))]


def pytest_retort_languages() -> list[Language]:
    return [Java()]
