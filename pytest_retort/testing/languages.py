"""The conformance suite for languages, run with the real toolchain in a real sandbox.

Subclass `LanguageConformance` and give it the fixtures `language` and `toy`.
"""

from __future__ import annotations

import os
import shlex
import shutil
import socket
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import pytest

from pytest_retort.errors import BenchError, MissingProgram
from pytest_retort.languages.authored import authored_files
from pytest_retort.languages.protocol import Language, Site, SuiteRequest
from pytest_retort.sandboxes.bubblewrap import Bubblewrap
from pytest_retort.sandboxes.choose import choose_sandbox
from pytest_retort.sandboxes.local import Local
from pytest_retort.sandboxes.protocol import Sandbox
from pytest_retort.values.cell import Cell, Profile, SandboxSettings
from pytest_retort.values.score import SuiteResult
from pytest_retort.values.task import Task
from pytest_retort.workspace.layout import Workspace
from pytest_retort.workspace.provision import provisioned

__all__ = ["LanguageConformance", "RegistryConformance", "RunnerConformance", "Toy"]

LONGEST_SECONDS = 600
Files = Mapping[str, str | None]  # None removes a file


@dataclass(frozen=True, kw_only=True)
class Toy:
    """A tiny project whose tests pass. One of them runs `sh $TOY_SCRIPT` and expects exit code 0.

    Through that script the suite makes the test fail, hang or leave a server.
    """

    files: Mapping[str, str]
    source: str  # a file of `files` that the tests need
    tests: str  # the file that holds them all
    cases: Mapping[str, str]  # each test's id, and "passed" or "skipped"
    script_case: str  # the id of the one that runs the script
    coverage: float | None  # worked out by hand; None if it cannot be measured
    runner: str = ""
    build_output: Sequence[str] = ()  # where a build might leave a copy of `source`
    stale_reports: Mapping[str, str] = field(default_factory=dict)  # that claim a pass
    without_tests: Files = field(default_factory=dict)  # other changes, once `tests` is removed
    leaving_out_tests: Files = field(default_factory=dict)  # settings that hide `tests`
    dependencies: Sequence[str] = ()
    findings: int | None = None  # of the linter, in `source`
    # Makes the project need a package from the registry at $REGISTRY.
    with_registry: Files = field(default_factory=dict)
    registry_variables: Mapping[str, str] = field(default_factory=dict)
    quickest_seconds: float = 1  # that the tests can take to start


class ToyRun:
    """The toy in a workspace, one folder down. Each run finds what the last one left."""

    def __init__(self, workspace: Workspace, toy: Toy) -> None:
        self.workspace, self.toy, self.language = workspace, toy, workspace.language
        self.project = workspace.path / "app"
        self._laid: Files = {}

    def lay(self, changes: Files | None = None) -> None:
        wanted: Files = {**dict.fromkeys(self._laid), **self.toy.files, **(changes or {})}
        for name, text in wanted.items():
            path = self.project / name
            if text is None:
                path.unlink(missing_ok=True)
            elif not path.exists() or path.read_text() != text:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text)
        self._laid = wanted

    @contextmanager
    def site(self, script: str = "", env: Mapping[str, str] | None = None) -> Iterator[Site]:
        file = self.workspace.scratch() / "script.sh"
        file.write_text(script)
        with self.workspace.open(env={"TOY_SCRIPT": str(file), **(env or {})}) as box:
            yield self.workspace.site(box)

    def test(
        self,
        script: str = "",
        *,
        request: SuiteRequest | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float = LONGEST_SECONDS,
    ) -> SuiteResult:
        request = request or SuiteRequest(project=self.language.find_project(self.workspace.path))
        with self.site(script, env) as site:
            return self.language.run_tests(replace(site, timeout=timeout), request)

    def authored(self) -> dict[PurePosixPath, bytes]:
        return {file: (self.project / file).read_bytes() for file in authored_files(self.project)}


@contextmanager
def toy_run(language: Language, toy: Toy, sandbox: Sandbox | None = None) -> Iterator[ToyRun]:
    """By default in bubblewrap where that works."""
    usual: dict[str, Sandbox] = {"bubblewrap": Bubblewrap(), "local": Local()}
    sandbox = sandbox or choose_sandbox(SandboxSettings(), usual)
    with provisioned(_cell(language), run_id=_run_id(), language=language, sandbox=sandbox) as made:
        run = ToyRun(made, toy)
        run.lay()
        yield run


def outcomes(result: SuiteResult) -> dict[str, str]:
    return {case.id: case.outcome for case in result.cases}


class RunnerConformance:
    """What each further runner of a language must do."""

    @pytest.fixture(scope="class")
    @classmethod
    def sandbox(cls) -> Sandbox | None:
        return None

    @pytest.fixture(scope="class")
    @classmethod
    def run(cls, language: Language, toy: Toy, sandbox: Sandbox | None) -> Iterator[ToyRun]:
        with toy_run(language, toy, sandbox) as run:
            yield run

    def test_all_pass(self, run: ToyRun, toy: Toy) -> None:
        """Nested one folder down, beside build output, with a test that leaves a server."""
        run.lay(dict.fromkeys(toy.build_output, toy.files[toy.source]))
        before = run.authored()
        fifo = run.workspace.scratch() / "server"
        os.mkfifo(fifo)
        with os.fdopen(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as server:
            result = run.test(f"exec 9>{shlex.quote(str(fifo))}; echo up >&9; sleep 900 &")
            assert (result.problem, outcomes(result)) == (None, toy.cases)
            assert server.read(3) == b"up\n"
            assert server.read(1) == b"", "the server still holds its pipe"
        assert toy.runner in result.runner
        if toy.coverage is None:
            assert result.coverage is None and result.coverage_note
        else:
            assert result.coverage == pytest.approx(toy.coverage, abs=0.001), result.coverage_note
        assert not set(map(PurePosixPath, toy.build_output)) & set(before)
        assert run.authored() == before

    def test_one_fails(self, run: ToyRun, toy: Toy) -> None:
        """Asked for as a task's tests are, against the project's settings and its old reports."""
        run.lay({**toy.stale_reports, **toy.leaving_out_tests})
        files = (run.project / toy.tests,)
        request = SuiteRequest(project=run.project, files=files, only=True, coverage=False)
        result = run.test("exit 1", request=request)
        assert outcomes(result) == {**toy.cases, toy.script_case: "failed"}, result.problem

    def test_no_tests(self, run: ToyRun, toy: Toy) -> None:
        run.lay({toy.tests: None, **toy.without_tests, **toy.stale_reports})
        result = run.test()
        assert (result.cases, result.problem) == ((), None)


class LanguageConformance(RunnerConformance):
    def test_does_not_compile(self, run: ToyRun, toy: Toy) -> None:
        run.lay({toy.source: toy.files[toy.source] + "\n) ] } nonsense {\n", **toy.stale_reports})
        result = run.test()
        assert result.passed == 0
        assert result.problem or result.failed

    def test_tests_hang(self, run: ToyRun, toy: Toy) -> None:
        run.lay()
        started = run.workspace.scratch() / "started"
        timeout = toy.quickest_seconds
        while not started.exists():  # on a busy machine, the time can run out in the build
            assert timeout < LONGEST_SECONDS
            result = run.test(f"touch {shlex.quote(str(started))}; sleep 900", timeout=timeout)
            assert result.problem or result.failed
            timeout *= 2

    def test_missing_toolchain(
        self, language: Language, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
    ) -> None:
        (tmp_path / "git").symlink_to(shutil.which("git") or "git")
        monkeypatch.setenv("PATH", str(tmp_path))
        with (
            pytest.raises(MissingProgram) as raised,
            provisioned(_cell(language), run_id=_run_id(), language=language, sandbox=Local()),
        ):
            pass
        assert language.install_hint and language.install_hint in str(raised.value)

    def test_lint_and_dependencies(self, run: ToyRun, toy: Toy, language: Language) -> None:
        run.lay()
        assert language.declared_dependencies(run.project) == frozenset(toy.dependencies)
        with run.site() as site:
            assert language.lint(site, run.project, [run.project / toy.source]) == toy.findings

    def test_describes_itself(self, language: Language, toy: Toy) -> None:
        assert language.title and language.test_note
        assert language.is_test(PurePosixPath(toy.tests))
        assert not language.is_test(PurePosixPath(toy.source))
        assert PurePosixPath(toy.source).suffix in language.suffixes


class RegistryConformance:
    """Add this for a runner that fetches packages."""

    def test_unreachable_registry(self, run: ToyRun, toy: Toy) -> None:
        with socket.socket() as refusing:
            refusing.bind(("127.0.0.1", 0))
            url = f"http://127.0.0.1:{refusing.getsockname()[1]}"
            files, variables = toy.with_registry, toy.registry_variables
            run.lay({name: text and text.replace("$REGISTRY", url) for name, text in files.items()})
            env = {name: text.replace("$REGISTRY", url) for name, text in variables.items()}
            with pytest.raises(BenchError) as raised:
                run.test(env=env)
        assert not isinstance(raised.value, MissingProgram)


def _cell(language: Language) -> Cell:
    task = Task(name="toy", prompt="Write a toy.", folder=Path(__file__).parent)
    return Cell(task=task, profile=Profile(name="noop", kind="noop"), language=language.name)


def _run_id() -> str:
    return f"toy-{uuid.uuid4().hex[:12]}"
