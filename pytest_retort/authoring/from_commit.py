"""Making a task from a commit. It is written elsewhere, and moved into place once it is whole."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pytest_retort.authoring.commit_files import CommitFiles, commit_files, units_stay_inside
from pytest_retort.authoring.commit_tags import tags_of
from pytest_retort.authoring.commit_trial import (
    SortedTests,
    TestsDoNotRun,
    notes_on,
    refuse_missing_program,
    try_commit,
)
from pytest_retort.authoring.fairness.change import ReferenceChange
from pytest_retort.authoring.fairness.check import FairnessCheck
from pytest_retort.authoring.fairness.private import without_private_tests
from pytest_retort.authoring.found_setup import changed_manifests, found_settings
from pytest_retort.authoring.mining.walk import Landing
from pytest_retort.authoring.prompt import draft_prompt
from pytest_retort.authoring.statement import Statement, state_task, write_unstated
from pytest_retort.authoring.trials import trial_cell
from pytest_retort.authoring.writer.writer import Writer
from pytest_retort.errors import BadInput, BenchError, MissingProgram
from pytest_retort.languages.installers.protocol import NotInstallable
from pytest_retort.languages.protocol import Language
from pytest_retort.running.registry import Registry
from pytest_retort.task.history import Repository
from pytest_retort.task.load import load_task
from pytest_retort.task.scaffold import drafted, write_yaml
from pytest_retort.task.sources import is_remote
from pytest_retort.userfiles.names import unknown
from pytest_retort.values.cell import Cell
from pytest_retort.workspace.copying import copy_entry, lay_over, tree_files

LARGE_FILES, LARGE_BYTES = 200, 2_000_000


@dataclass(frozen=True, kw_only=True)
class Recipe:
    language: str | None = None
    seed: Literal["auto", "copy", "reference"] = "auto"
    paths: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)  # further keys of task.yaml
    sandbox: str = "auto"
    repeat: int = 3
    may_hang: bool = True  # tests that do not end before the commit count as failing
    writer: Writer | None = None

    def languages(self, registry: Registry) -> list[Language]:
        if self.language and self.language not in registry.languages:
            raise unknown("language", self.language, registry.languages)
        return [each for name, each in registry.languages.items() if self.language in (None, name)]


@dataclass(frozen=True, kw_only=True)
class GeneratedTask:
    statement: Statement
    still_pass: int
    left_out: Mapping[str, str]  # by test, why
    notes: tuple[str, ...]


def make_task(
    repository: Repository,
    landing: Landing,
    folder: Path,
    recipe: Recipe,
    registry: Registry,
    say: Callable[[str], None] = lambda line: None,
) -> GeneratedTask:
    """Raises BadInput for a commit that makes no task."""
    entry = landing.entry
    with drafted(folder) as draft:
        languages = recipe.languages(registry)
        files = commit_files(repository, landing, languages, recipe.paths, draft.parent)
        change = ReferenceChange(
            before=files.before, after=files.after, hidden=files.tests, sources=files.sources
        )
        prompt = draft_prompt(landing.messages, change)
        cut = without_private_tests(prompt, change)
        settings: dict[str, Any] = {
            "name": folder.absolute().name,
            "description": prompt.partition("\n")[0],
            "tags": tags_of(landing, files),
            "prompt": prompt,
            "mined_from": entry.id,
            "network": "sealed",
            "languages": [files.language.name],
            "own_tests": "optional",
            **found_settings(files, recipe.settings, repository, entry),
        }
        settings = _with_given(settings, recipe.settings)
        _write_files(draft, files, entry.id, with_manifests="dependencies" in settings)
        for file, data in cut.files.items():
            (draft / "hidden-tests" / file).write_bytes(data)
        if _copies_seed(files, recipe):
            lay_over(files.before, draft / "seed")
            if is_remote(address := repository.address_of(entry.parents[0], folder)):
                settings["upstream"] = {"repo": address}
        else:
            address = repository.address_of(entry.parents[0], folder)
            settings["seed"] = {"repo": address, "commit": entry.parents[0]}
            settings["seed"] |= {"paths": list(recipe.paths)} if recipe.paths else {}
        settings = _leaving_out(settings, _removed_tests(files, settings))
        trial = partial(
            try_commit,
            registry=registry,
            repeat=recipe.repeat,
            may_hang=recipe.may_hang,
            is_changed=FairnessCheck(cut.change).is_changed,
            say=say,
        )
        try:
            settings, tests = _tried(draft, settings, files, recipe, trial, say)
        except BadInput as error:
            raise _explained(error, files, cut.left_out) from None
        statement = state_task(
            prompt, cut.change, tests.required, failed=tests.failed, writer=recipe.writer
        )
        settings = _leaving_out(settings, list(tests.left_out))
        if "prompt" not in recipe.settings:
            settings["prompt"] = statement.prompt
        _write_requirements(draft, statement)
        write_unstated(draft, statement.unstated)
        write_yaml(draft / "task.yaml", settings)
    unclaimed = len(tests.required) - len(statement.requirements)
    return GeneratedTask(
        statement=statement,
        still_pass=tests.still_pass + unclaimed,
        left_out={**cut.left_out, **tests.left_out},
        notes=(*statement.notes, *notes_on(tests)),
    )


def _tried(
    draft: Path,
    settings: dict[str, Any],
    files: CommitFiles,
    recipe: Recipe,
    trial: Callable[[Cell], SortedTests],
    say: Callable[[str], None],
) -> tuple[dict[str, Any], SortedTests]:
    """Where the dependencies of its day no longer install or run, the newest are tried."""
    write_yaml(draft / "task.yaml", settings)
    task = load_task(str(draft.absolute()))
    (draft / "task.yaml").unlink()  # a draft that a killed process leaves must be no task
    task = replace(task, repository_folder=files.before) if task.repository else task
    cell = trial_cell(task, files.language.name, recipe.sandbox)
    try:
        tests = trial(cell)
    except (NotInstallable, TestsDoNotRun) as error:
        is_dated = task.dependencies and task.dependencies.date
        if task.dependencies and is_dated and "dependencies" not in recipe.settings:
            say("That failed with the dependencies of its day: trying the newest.")
            newest = settings | {"dependencies": {"tool": task.dependencies.tool}}
            return _tried(draft, newest, files, recipe, trial, say)
        if isinstance(error, TestsDoNotRun):
            raise
        raise BadInput(
            f"Its dependencies cannot be installed: {error}\n",
            cure="Give --setup as the project's CI has it.",
        ) from None
    except BenchError as error:
        if not isinstance(error, MissingProgram):
            refuse_missing_program(str(error))
        raise
    return settings, tests


def _explained(error: BadInput, files: CommitFiles, private: Mapping[str, str]) -> BadInput:
    if files.with_units and isinstance(error, TestsDoNotRun) and "_unit" in error.problem:
        return units_stay_inside(files, error.problem)
    if not private:
        return error
    test, why = next(iter(private.items()))
    return BadInput(f"{test} is left out, since {why}. {error.problem}", cure=error.cure)


def _with_given(settings: dict[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The user's keys beat ours, but their tags join ours."""
    return {**settings, **given, "tags": [*settings["tags"], *_listed(given.get("tags"))]}


def _leaving_out(settings: dict[str, Any], tests: Sequence[str]) -> dict[str, Any]:
    listed = [*_listed(settings.get("leave_out")), *tests]
    return settings | {"leave_out": listed} if listed else dict(settings)


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value] if value else []


def _write_files(folder: Path, files: CommitFiles, commit: str, *, with_manifests: bool) -> None:
    for part, listed in {
        "hidden-tests": files.tests,
        f"solutions/reference/{files.language.name}": files.sources,
        "dependencies": changed_manifests(files) if with_manifests else (),
    }.items():
        for file in listed:
            copy_entry(files.after, folder / part, file)
    (folder / "solutions").mkdir(exist_ok=True)
    reference: dict[str, Any] = {"description": f"The commit {commit}."}
    reference |= {"remove": [str(file) for file in files.removed]} if files.removed else {}
    write_yaml(folder / "solutions/solutions.yaml", {"reference": reference})


def _removed_tests(files: CommitFiles, settings: Mapping[str, Any]) -> list[str]:
    language = files.language
    project = language.find_project(files.before / str(settings.get("workdir", ".")))
    within = project.relative_to(files.before)
    inside = [file.relative_to(within) for file in files.removed if file.is_relative_to(within)]
    return [str(f) for f in inside if language.is_test(f) and language.holds_tests(project, f)]


def _copies_seed(files: CommitFiles, recipe: Recipe) -> bool:
    if recipe.seed != "auto":
        return recipe.seed == "copy"
    sizes = [(files.before / file).lstat().st_size for file in tree_files(files.before)]
    return len(sizes) <= LARGE_FILES and sum(sizes) <= LARGE_BYTES


def _write_requirements(folder: Path, statement: Statement) -> None:
    listed = [
        {"id": f"R{number}", "requirement": text, "hidden_tests": [test]}
        for number, (test, text) in enumerate(statement.requirements.items(), 1)
    ]
    text = json.dumps({"requirements": listed}, indent=2, ensure_ascii=False)
    (folder / "REQUIREMENTS.json").write_text(f"{text}\n", encoding="utf-8")
