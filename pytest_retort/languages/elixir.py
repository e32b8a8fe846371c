"""Elixir: ExUnit, by mix."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from pytest_retort.languages.common.caches import downloads
from pytest_retort.languages.common.cases import read_case_lines
from pytest_retort.languages.common.coverage import read_lcov
from pytest_retort.languages.common.job import BuildJob, WorkFault, output_of
from pytest_retort.languages.common.sources import files_like, remove_output, removing_new, text_of
from pytest_retort.languages.common.toolchain import (
    Finding,
    RawResult,
    Toolchain,
    command_or,
    warnings_in,
)
from pytest_retort.languages.protocol import Environment, Language, SuiteRequest

PACKAGE = re.compile(r'^[^#\n]*?\{:(\w+),\s*(?:"|git:|github:)', re.MULTILINE)
# The place follows the text, by a line or a code excerpt.
WARNING = re.compile(
    r"^ *warning: (?P<what>.*)\n(?:(?! *warning: ).*\n)*?\s*(?:└─ )?"
    r"(?P<file>[\w./-]+\.exs?):(?P<line>\d+)",
    re.MULTILINE,
)
TESTING = {"MIX_ENV": "test"}


class Elixir(Toolchain):
    name = "elixir"
    title = "Elixir"
    version_command = ("elixir", "--short-version")
    install_hint = "Install Elixir 1.14 or later."
    test_note = "Your tests are run with `mix test`, after `mix deps.get`."
    suffixes = (".ex", ".exs")
    project_files = ("mix.exs",)
    runners = ("mix test",)

    def environment(self, private: Path, cache: Path) -> Environment:
        folder = downloads(private)
        return Environment(env={"HEX_HOME": str(folder / "hex"), "MIX_HOME": str(folder / "mix")})

    def test(self, job: BuildJob, request: SuiteRequest) -> RawResult | None:
        job.runner = "mix test"
        if not self.marks_project(job.project):
            return None
        report, lines = job.scratch / "cases.jsonl", job.scratch / "lcov.info"
        report.touch()
        options = ["--force", "--formatter=ExUnit.CLIFormatter", "--formatter=Retort.Formatter"]
        if request.coverage:  # an export, since a summary fails the run below 90%
            options += ["--cover", "--export-coverage=retort"]
        options += [str(file) for file in request.files if file.name.endswith("_test.exs")]
        mix = ["elixir", "-r", str(job.helper("formatter.exs")), "-S"]
        env = {**TESTING, "RETORT_CASES": str(report), "RETORT_LINES": str(lines)}
        with removing_new(job.project / "mix.lock", job.project / "cover"):
            self._fetch(job)
            result = job.run([*mix, *command_or(request, "mix", "test"), *options], env=env)
        remove_output(job.project, [job.project / "cover" / "retort.coverdata"])
        cases = read_case_lines(report)
        if cases and not result.returncode and not lines.exists():
            raise WorkFault("the program exited before its tests had finished")
        return RawResult(result=result, cases=cases, lines=lambda: read_lcov(lines))

    def declared_dependencies(self, project: Path) -> frozenset[str]:
        manifests = (text_of(file).replace("},", "},\n") for file in files_like(project, "mix.exs"))
        return frozenset(name for text in manifests for name in PACKAGE.findall(text))

    def findings(self, job: BuildJob, files: Sequence[Path]) -> Iterable[Finding]:
        with removing_new(job.project / "mix.lock"):
            self._fetch(job)
            result = job.build(["mix", "compile", "--force"], env=TESTING)
        return warnings_in(output_of(result), WARNING)

    def _fetch(self, job: BuildJob) -> None:
        if self.declared_dependencies(job.project):
            job.fetch(["mix", "local.hex", "--force", "--if-missing"])
            job.fetch(["mix", "local.rebar", "--force", "--if-missing"])
            job.fetch(["mix", "deps.get"])


def pytest_retort_languages() -> list[Language]:
    return [Elixir()]
