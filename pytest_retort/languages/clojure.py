"""Clojure: clojure.test, on the class path that Leiningen or deps.edn gives."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from pytest_retort.languages.common.caches import downloads
from pytest_retort.languages.common.cases import read_case_lines
from pytest_retort.languages.common.coverage import LineHits, with_unloaded
from pytest_retort.languages.common.job import BuildJob, WorkFault, build_fault, output_of
from pytest_retort.languages.common.jvm import QUICK_START, coverage_agent, jacoco_lines, warm_maven
from pytest_retort.languages.common.sources import files_like, source_files, text_of
from pytest_retort.languages.common.toolchain import Finding, RawResult, Toolchain, warnings_in
from pytest_retort.languages.protocol import Environment, Language, Site, SuiteRequest
from pytest_retort.sandboxes.protocol import Completed
from pytest_retort.trees import files_below

CLOJURE = "org.clojure:clojure:1.12.5"
BUILD_SCRIPTS = ("project.clj", "build.clj")
NAMESPACE = re.compile(r"\(ns\s+(?:\^\S+\s+)*([\w.*+!?-]+)")
LEININGEN_PACKAGE = re.compile(r'\[([a-zA-Z][\w./-]*)\s+"\d')
DEPS_PACKAGE = re.compile(r"([a-zA-Z][\w./-]*)\s*\{\s*:(?:mvn|git)/")
REFLECTION = re.compile(
    r"^\w[\w ]* warning, (?P<file>[^:]+):(?P<line>\d+)(?P<what>.*)", re.MULTILINE
)


class Clojure(Toolchain):
    name = "clojure"
    title = "Clojure"
    version_command = ("java", "-version")
    install_hint = "Install a JDK, Leiningen and the Clojure CLI; for coverage, Maven too."
    test_note = (
        "Write your tests with clojure.test, under test/. They are run on the class path of "
        "deps.edn with its :test alias, or else of Leiningen's project.clj."
    )
    suffixes = (".clj", ".cljc")
    project_files = ("deps.edn", "project.clj")

    def environment(self, private: Path, cache: Path) -> Environment:
        # Both tools keep their downloads below Java's idea of the home, which is not $HOME.
        options = f"-Duser.home={downloads(private)} {QUICK_START}"
        return Environment(env={"LEIN_JVM_OPTS": options, "CLJ_JVM_OPTS": options})

    def provision(self, site: Site) -> None:
        warm_maven(site, "compile", [CLOJURE], {})

    def test(self, job: BuildJob, request: SuiteRequest) -> RawResult | None:
        if not self.marks_project(job.project):
            return None
        code = files_like(job.project, "*.clj", "*.cljc")
        own = [file for file in code if self.is_test(PurePosixPath(file.relative_to(job.project)))]
        report, classes = job.scratch / "cases.jsonl", job.scratch / "classes"
        report.touch()
        agent = _agent(job, classes) if request.coverage else None
        result = _load(job, request.files or own, {"RETORT_CASES": str(report)}, agent)
        cases = read_case_lines(report)
        if not (result.returncode or Path(f"{report}.finished").exists()):
            raise WorkFault("the program exited before its tests had finished")
        return RawResult(result=result, cases=cases, lines=lambda: _lines(job, classes))

    def declared_dependencies(self, project: Path) -> frozenset[str]:
        names = LEININGEN_PACKAGE.findall(text_of(project / "project.clj"))
        names += DEPS_PACKAGE.findall(text_of(project / "deps.edn"))
        return frozenset(names) - {"org.clojure/clojure"}

    def findings(self, job: BuildJob, files: Sequence[Path]) -> Iterable[Finding]:
        code = [file for file in files if file.name not in BUILD_SCRIPTS]
        result = _load(job, code, {"RETORT_LINT": "yes"}, None)
        if result.returncode:
            raise build_fault(result)
        # A file that another one required is named by its place on the class path.
        for name, line, what in warnings_in(output_of(result), REFLECTION):
            yield next((f for f in code if f.match(str(name))), name), line, what


def _load(
    job: BuildJob, files: Sequence[Path], env: Mapping[str, str], agent: str | None
) -> Completed:
    script = str(job.helper("run_tests.clj"))
    env = {**env, "RETORT_FILES": "\n".join(str(job.project / file) for file in files)}
    has_both = all((job.project / name).exists() for name in Clojure.project_files)
    use_deps = job.site.box.which("clojure") if has_both else (job.project / "deps.edn").exists()
    options = [QUICK_START, *filter(None, [agent])]
    if use_deps:
        job.runner = "clojure.test, by deps.edn"
        ours = f'{{:aliases {{:retort {{:extra-paths ["test"] :main-opts ["{script}"]}}}}}}'
        for_java = [f"-J{option}" for option in options]
        return job.run(["clojure", "-Sforce", "-Sdeps", ours, *for_java, "-M:test:retort"], env=env)
    job.runner = "clojure.test, by Leiningen"
    # Without its `base` profile, Leiningen fetches no REPL.
    lein = ["lein", "with-profile", "provided,dev,test", "run", "-m", "clojure.main", script]
    return job.run(lein, env={**env, "JVM_OPTS": " ".join(options)})


def _agent(job: BuildJob, classes: Path) -> str | None:
    """Clojure compiles as it loads, so JaCoCo must keep the classes that it sees."""
    found = (NAMESPACE.search(text_of(file)) for file in source_files(job.language, job.project))
    includes = ":".join(f"{name[1].replace('-', '_')}$*" for name in found if name)
    return coverage_agent(
        job, "inclnolocationclasses=true", f"classdumpdir={classes}", f"includes={includes}"
    )


def _lines(job: BuildJob, classes: Path) -> LineHits:
    kept = job.scratch / "functions"
    kept.mkdir()
    for file in files_below(classes, "*.class"):
        # A dump is NAME.ID.class, and JaCoCo refuses two classes of one name.
        name = str(file.relative_to(classes)).rsplit(".", 2)[0].replace("/", ".")
        if "$loading__" not in name and not re.search(r"\$eval\d+$", name):
            shutil.copyfile(file, kept / f"{name}.class")
    return with_unloaded(jacoco_lines(job, [kept]), source_files(job.language, job.project))


def pytest_retort_languages() -> list[Language]:
    return [Clojure()]
