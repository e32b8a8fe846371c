"""The measures of a folder that comes with no workspace, such as an imported run's."""

from __future__ import annotations

import importlib
import os
import pkgutil
from functools import cache
from pathlib import Path
from typing import cast

from pytest_retort import languages
from pytest_retort.languages.authored import authored_files
from pytest_retort.languages.protocol import Language
from pytest_retort.scoring.measures.dependencies import Dependencies
from pytest_retort.scoring.measures.duplication import Duplication
from pytest_retort.scoring.measures.functions import Functions
from pytest_retort.scoring.measures.grades import CodeQuality, Maintainability
from pytest_retort.scoring.measures.lint import Lint
from pytest_retort.scoring.measures.protocol import StaticWork, Work
from pytest_retort.scoring.measures.run import LOCK_FILES, take_measures
from pytest_retort.scoring.measures.size import Files, Lines
from pytest_retort.values.score import Measurement, WrittenFile
from pytest_retort.workspace.changes import non_blank_lines

MEASURES = (
    *(Files(), Lines(), Dependencies(), Functions(), Duplication(), Lint()),
    *(CodeQuality(), Maintainability()),
)
NO_SEED = Path(os.devnull)  # nothing lies below it


def measure_folder(path: Path, language_name: str | None) -> dict[str, Measurement]:
    """Nothing in the folder is run, so the figures that need a linter are NULL."""
    language = _built_in_languages().get(language_name or "")
    if language is None:
        unknown = Measurement(reason=f"no built-in language is named {language_name!r}")
        return {name: unknown for measure in MEASURES for name in measure.names}
    files = files_in(path, language_name)
    project = language.find_project(path)
    work = StaticWork(path=path, baseline=NO_SEED, files=files, project=project, language=language)
    return take_measures(MEASURES, cast(Work, work))  # each of these takes a StaticWork


def files_in(folder: Path, language_name: str | None) -> tuple[WrittenFile, ...]:
    """The seed is not known, so its source counts as written. Its data does not."""
    language = _built_in_languages().get(language_name or "")
    return tuple(
        WrittenFile(
            path=str(file),
            lines=lines.total(),
            is_test=language.is_test(file) if language else False,
        )
        for file in authored_files(folder)
        if not any(map(file.match, (*LOCK_FILES, "*.csv")))
        and (lines := non_blank_lines(folder / file)) is not None
    )


@cache
def _built_in_languages() -> dict[str, Language]:
    found = pkgutil.iter_modules(languages.__path__, f"{languages.__name__}.")
    modules = [importlib.import_module(module.name) for module in found]
    hooks = [getattr(module, "pytest_retort_languages", list) for module in modules]
    return {language.name: language for hook in hooks for language in hook()}
