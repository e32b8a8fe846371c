"""Erlang: EUnit and Common Test, by rebar3."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pytest_retort.errors import NotMeasured
from pytest_retort.languages.common.caches import downloads
from pytest_retort.languages.common.cases import read_common_test, read_junit
from pytest_retort.languages.common.coverage import LineHits, lines_matching
from pytest_retort.languages.common.job import BuildJob, build_fault, output_of
from pytest_retort.languages.common.sources import (
    files_like,
    remove_output,
    removing_new,
    source_files,
    text_of,
)
from pytest_retort.languages.common.toolchain import Finding, RawResult, Toolchain, warnings_in
from pytest_retort.languages.protocol import Environment, Language, SuiteRequest
from pytest_retort.sandboxes.protocol import Completed
from pytest_retort.values.score import CaseResult

EUNIT_NAME = re.compile(r"^(?:.*::)?(\w+):(?:\d+ )?")
INLINE_TESTS = re.compile(r"^-ifdef\(TEST\)\..*?^-endif\.", re.MULTILINE | re.DOTALL)
TOKEN = re.compile(r'%.*|"(?:\\.|[^"\\])*"|[][{},]|\w+')


class Erlang(Toolchain):
    name = "erlang"
    title = "Erlang"
    version_command = ("rebar3", "version")
    install_hint = "Install Erlang/OTP and rebar3."
    test_note = (
        "Your tests are run with `rebar3 eunit`, and with `rebar3 ct` if there is a *_SUITE.erl."
    )
    suffixes = (".erl", ".hrl")
    project_files = ("rebar.config", "src/*.app.src")

    def environment(self, private: Path, cache: Path) -> Environment:
        return Environment(env={"REBAR_CACHE_DIR": str(downloads(private))})

    def test(self, job: BuildJob, request: SuiteRequest) -> RawResult | None:
        job.runner = "rebar3"
        if not self.marks_project(job.project):
            return None
        only = [job.project / file for file in request.files]
        code = [file for file in only or files_like(job.project, "*.erl") if file.suffix == ".erl"]
        suites = [file for file in code if file.stem.endswith("_SUITE")]
        cover = ["--cover"] if request.coverage else []
        remove_output(job.project, [job.project / "_build" / "test"])
        runs = []
        with removing_new(job.project / "rebar.lock"):
            if self.declared_dependencies(job.project):  # only then does it say why a fetch failed
                job.fetch(["env", "DIAGNOSTIC=1", "rebar3", "as", "test", "get-deps"])
            modules = [file for file in code if file not in suites]
            if not suites or any("eunit" in text_of(file) for file in modules):
                named = [f"--module={','.join(file.stem for file in modules)}"] if only else []
                runs.append(_eunit(job, [*cover, *named]))
            if suites:
                named = [f"--suite={','.join(map(str, suites))}"] if only else []
                runs.append(_common_test(job, [*cover, *named]))
        for result, cases in runs:
            if result.returncode and not cases:
                raise build_fault(result)
        worst = max((result for result, _ in runs), key=lambda result: abs(result.returncode))
        every_case = [case for _, cases in runs for case in cases]
        return RawResult(result=worst, cases=every_case, lines=lambda: _lines(job))

    def declared_dependencies(self, project: Path) -> frozenset[str]:
        settings = files_like(project, "rebar.config")
        return frozenset(name for file in settings for name in _dependencies(text_of(file)))

    def findings(self, job: BuildJob, files: Sequence[Path]) -> Iterable[Finding]:
        remove_output(job.project, [job.project / "_build" / "test"])
        env = {"ERL_COMPILER_OPTIONS": "[warn_export_vars,warn_unused_import]"}
        with removing_new(job.project / "rebar.lock"):
            result = job.build(["rebar3", "as", "test", "compile"], env=env)
        by_name = {file.name: file for file in files}  # it may be named by its link in _build/
        found = warnings_in(output_of(result))
        return [(by_name.get(file.name, file), line, what) for file, line, what in found]


def _eunit(job: BuildJob, options: Sequence[str]) -> tuple[Completed, list[CaseResult]]:
    reports = job.scratch / "eunit"
    reports.mkdir()
    env = {"EUNIT": f"[{{report,{{eunit_surefire,[{{dir,{json.dumps(str(reports))}}}]}}}}]"}
    result = job.run(["rebar3", "eunit", *options], env=env)
    cases = read_junit(*sorted(reports.glob("*.xml")))
    return result, [replace(case, id=_eunit_id(case.id)) for case in cases]


def _eunit_id(name: str) -> str:
    """`calc_tests:0 adds_test (module 'calc_tests')` becomes `calc_tests::adds_test`."""
    return EUNIT_NAME.sub(r"\1::", re.sub(r" \(module '\w+'\)$", "", name))


def _common_test(job: BuildJob, options: Sequence[str]) -> tuple[Completed, list[CaseResult]]:
    logs = job.scratch / "ct"
    result = job.run(["rebar3", "ct", f"--logdir={logs}", *options])
    reports = sorted(logs.glob("ct_run.*/*.logs/run.*/suite.log"))
    return result, [case for report in reports for case in read_common_test(report)]


def _lines(job: BuildJob) -> LineHits:
    recorded = [str(file) for file in job.project.glob("_build/test/cover/*.coverdata")]
    if not recorded:
        raise NotMeasured("rebar3 recorded no coverage")
    report = job.scratch / "lines.txt"
    job.tool(["escript", str(job.helper("cover.escript")), *recorded], into=report)
    counts = re.findall(r"^(\S+) (\d+) (\d+)$", text_of(report), re.MULTILINE)
    sources = source_files(job.language, job.project)
    modules = {file.stem: file for file in sources if file.suffix == ".erl"}
    in_tests = {name: lines_matching(INLINE_TESTS, file) for name, file in modules.items()}
    return [
        (modules[name], int(line), calls != "0")
        for name, line, calls in counts
        if name in modules and int(line) not in in_tests[name]
    ]


def _dependencies(settings: str) -> Iterable[str]:
    """The first atom of each entry of each `{deps, [...]}`."""
    tokens = [token for token in TOKEN.findall(settings) if token[0] not in '%"']
    for start in range(len(tokens)):
        if tokens[start : start + 4] != ["{", "deps", ",", "["]:
            continue
        depth, wants_name = 0, True
        for token in tokens[start + 4 :]:
            depth += (token in "[{") - (token in "]}")
            if depth < 0:
                break
            if token == "," and depth == 0:
                wants_name = True
            elif wants_name and token.isidentifier():
                wants_name = False
                yield token


def pytest_retort_languages() -> list[Language]:
    return [Erlang()]
