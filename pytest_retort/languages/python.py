"""Python: a venv for each cell, pytest, coverage.py and ruff."""

from __future__ import annotations

import csv
import json
import re
import shutil
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from pytest_retort.errors import NotMeasured
from pytest_retort.languages.authored import authored_files
from pytest_retort.languages.common.caches import downloads
from pytest_retort.languages.common.sources import text_of
from pytest_retort.languages.protocol import Environment, Language, Site, SuiteRequest, subfolders
from pytest_retort.languages.python_parts import packages
from pytest_retort.languages.python_parts.packages import installed
from pytest_retort.languages.python_parts.project import (
    MANIFESTS,
    SETTINGS_FILES,
    pytest_settings,
    requirements,
    tests_in,
)
from pytest_retort.languages.python_parts.pytest_run import INSIDE, PytestRun
from pytest_retort.languages.python_parts.venv import (
    InstallFailed,
    make_venv,
    site_packages,
    uv_mount,
    venv_of,
)
from pytest_retort.process import run_program
from pytest_retort.sandboxes.protocol import ProgramMount
from pytest_retort.values.score import SuiteResult

TEST_FOLDERS = ("test", "tests", "testdata")
TEST_MODULES = ("test_*.py", "*_test.py", "test.py", "tests.py")
NOT_SOURCE = ("setup.py", "noxfile.py", "build/lib")
# pytest passes over a folder that holds a pyvenv.cfg.
STEERING = (*SETTINGS_FILES, "sitecustomize.py", "usercustomize.py", "pyvenv.cfg")
OWN_MARKS = (*MANIFESTS, "requirements.txt", "pytest.ini", "*.py")
LINT_RULES = "E4,E7,E9,F,B"
# A call as an argument's default is how FastAPI, Typer and their like declare one.
IGNORED_RULES = "B008"
HOLLOW_SECONDS = 120
# Run as a program it fails, so that a test which looks only at the exit code still needs it.
EMPTY = "if __name__ == '__main__':\n    raise SystemExit(97)\n"


class Python(Language):
    name = "python"
    title = "Python"
    version_command = ("python3", "--version")
    install_hint = "Install Python 3."
    test_note = (
        "Your tests will be run with `python -m pytest` from the project's root, in the virtual "
        "environment that is already active. Install what you need there with pip, and declare "
        "it in requirements.txt or pyproject.toml."
    )
    suffixes = (".py",)
    project_files = (*OWN_MARKS, "run.sh")

    def environment(self, private: Path, cache: Path) -> Environment:
        ours = Path(sys.base_prefix).resolve()
        return Environment(
            env={
                "VIRTUAL_ENV": str(private / "venv"),
                "UV_PROJECT_ENVIRONMENT": str(private / "venv"),
                "UV_CACHE_DIR": str(downloads(private) / "uv"),
                "PIP_CACHE_DIR": str(downloads(private) / "pip"),
                "UV_LINK_MODE": "copy",
            },
            path=(private / "venv/bin",),
            mounts=(uv_mount(), *([] if _is_system_prefix(ours) else [ProgramMount(path=ours)])),
        )

    def provision(self, site: Site) -> None:
        make_venv(site)

    def fetch_seed_dependencies(self, site: Site) -> None:
        packages.install_for_seed(site, self.find_project(site.path))

    def find_project(self, path: Path) -> Path:
        """A package or a folder of tests is part of a project, and never one itself."""
        if not path.is_dir() or any(any(path.glob(mark)) for mark in OWN_MARKS):
            return path
        folders = subfolders(path)
        if any(folder.name in TEST_FOLDERS for folder in folders):
            return path
        # The launch contract puts run.sh at the top, wherever the project and its manifest lie.
        is_project = _has_manifest if (path / "run.sh").exists() else self._stands_alone
        projects = list(filter(is_project, folders))
        return projects[0] if len(projects) == 1 else path

    def _stands_alone(self, folder: Path) -> bool:
        if any((folder / name).exists() for name in (*MANIFESTS, "requirements.txt", "run.sh")):
            return True
        has_tests = (folder / "tests").is_dir() or any(folder.glob("test_*.py"))
        return has_tests and folder.name != "src" and not (folder / "__init__.py").exists()

    def is_test(self, file: PurePosixPath) -> bool:
        in_test_folder = any(part in TEST_FOLDERS for part in file.parts[:-1])
        return in_test_folder or file.name == "conftest.py" or _is_test_module(file.name)

    def steers_tests(self, file: PurePosixPath) -> bool:
        return file.name in STEERING or self.is_test(file)

    def same_for_tests(self, now: Path, before: Path) -> bool:
        if now.name == "pyvenv.cfg":
            return not before.parent.exists()  # the agent's own venv hides no test of the seed's
        if _is_test_module(now.name):  # such as shop/test_utils.py, which the package imports
            is_packaged = (
                now.with_name("__init__.py").exists() and now.parent.name not in TEST_FOLDERS
            )
            return is_packaged and not before.exists() and not tests_in(now)
        return now.name in SETTINGS_FILES and pytest_settings(now) == pytest_settings(before)

    def holds_tests(self, project: Path, file: PurePosixPath) -> bool:
        return bool(self.list_tests(project, file))

    def list_tests(self, project: Path, file: PurePosixPath) -> tuple[str, ...]:
        if file.suffix != ".py" or "test" not in file.name or file.name == "conftest.py":
            return ()
        return tuple(f"{file}::{name}" for name in tests_in(project / file))

    def run_tests(self, site: Site, request: SuiteRequest) -> SuiteResult:
        project = request.project
        try:
            if not request.original:
                packages.install_missing(site, project)
        except InstallFailed as error:
            return SuiteResult(problem=f"its dependencies could not be installed\n{error}")
        sources = self._sources(project) if request.coverage else []
        return PytestRun(
            site=site,
            request=request,
            sources=[project.resolve() / file for file in sources],
            only=request.files if request.only else (),
        ).run()

    def hollow_tests(self, site: Site, request: SuiteRequest) -> frozenset[str]:
        project = request.project
        sources = {*self._sources(project), *_scripts(project)}
        if not sources:  # the work is in other files, which cannot be emptied
            return frozenset()
        with _emptied(site, project, sources) as copy:
            result = PytestRun(
                site=replace(site, timeout=min(site.timeout, HOLLOW_SECONDS)),
                request=replace(request, project=copy, coverage=False),
                explained=False,
            ).run()
        return frozenset(case.id for case in result.cases if case.outcome == "passed")

    def _sources(self, project: Path) -> list[PurePosixPath]:
        return [
            file
            for file in authored_files(project)
            if file.suffix == ".py"
            and not self.is_test(file)
            and not any(map(file.is_relative_to, NOT_SOURCE))
        ]

    def freeze(self, private: Path, work: Path) -> str:
        return packages.freeze(private / "venv", work)

    def restore(self, site: Site, frozen: str) -> None:
        packages.restore(site, frozen)

    def declared_dependencies(self, project: Path) -> frozenset[str]:
        return frozenset(requirements(project))

    def lint(self, site: Site, project: Path, files: Sequence[Path]) -> int:
        from ruff import find_ruff_bin  # type: ignore[import-untyped]

        if not files:
            return 0
        options = ["--isolated", "--no-cache", "--ignore-noqa", "--output-format=json"]
        options += ["--exit-zero", f"--select={LINT_RULES}", "--target-version=py313"]
        options.append(f"--ignore={IGNORED_RULES}")
        result = run_program([find_ruff_bin(), "check", *options, "--", *files], cwd=project)
        if result.returncode:
            raise NotMeasured(f"ruff failed: {result.stderr.strip()[-300:]}")
        findings = json.loads(result.stdout)
        return len({(each["filename"], each["location"]["row"], each["code"]) for each in findings})


def _scripts(project: Path) -> list[PurePosixPath]:
    """Python programs with no suffix."""
    bare = (file for file in authored_files(project) if not file.suffix)
    return [file for file in bare if re.match(r"#!.*python", text_of(project / file))]


def _has_manifest(folder: Path) -> bool:
    is_package = (folder / "__init__.py").exists()
    return not is_package and any((folder / n).exists() for n in (*MANIFESTS, "requirements.txt"))


def _is_test_module(name: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in TEST_MODULES)


def _is_system_prefix(path: Path) -> bool:
    return str(path) in ("/", "/usr", "/usr/local")


@contextmanager
def _emptied(site: Site, project: Path, sources: Collection[PurePosixPath]) -> Iterator[Path]:
    """The project with its source emptied: a copy, since a server may be running on it.

    A program that a test starts would still import an installed project whole. So meanwhile each
    new Python of the venv loads the real source, and its installed copies, as empty.
    """
    copy = site.scratch / "emptied"
    copy.mkdir()
    for file in authored_files(project):
        (copy / file).parent.mkdir(parents=True, exist_ok=True)
        if file in sources:
            (copy / file).write_text(EMPTY)
        else:
            shutil.copy(project / file, copy / file)
    real = [*(project / file for file in sources), *_installed_copies(site)]
    (site.scratch / "emptier").mkdir()
    hook = Path(shutil.copy(INSIDE / "retort_emptier.py", site.scratch / "emptier"))
    settings = {"files": [str(file.resolve()) for file in real], "source": EMPTY}
    hook.with_suffix(".json").write_text(json.dumps(settings))
    starter = site_packages(venv_of(site)) / "retort_emptier.pth"
    starter.unlink(missing_ok=True)
    starter.write_text(f"{hook.parent}\nimport retort_emptier\n", encoding="utf-8")
    try:
        yield copy
    finally:
        starter.unlink(missing_ok=True)


def _installed_copies(site: Site) -> Iterator[Path]:
    """What `pip install .` made. An editable install's own finder is no copy."""
    for package in installed(venv_of(site)).values():
        if package.place_in(site.path):
            rows = filter(None, csv.reader(text_of(package.folder / "RECORD").splitlines()))
            for name, *_ in rows:
                if name.endswith(".py") and not name.startswith(("_editable", "__editable")):
                    yield package.folder.parent / name


def pytest_retort_languages() -> list[Language]:
    return [Python()]
