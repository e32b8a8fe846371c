"""Making a task from a commit, and trying its tests before and after to find the requirements."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from pytest_retort.authoring.trials import solved, trial_cell
from pytest_retort.errors import BadInput
from pytest_retort.languages.protocol import Language
from pytest_retort.running.registry import Registry
from pytest_retort.scoring.ids import bare
from pytest_retort.scoring.requirements import in_words
from pytest_retort.scoring.suites import Suites
from pytest_retort.task.history import Commit
from pytest_retort.task.load import load_task
from pytest_retort.task.new_names import new_names
from pytest_retort.task.scaffold import new_folder, write_yaml
from pytest_retort.userfiles.names import unknown
from pytest_retort.values.cell import Cell
from pytest_retort.values.score import CaseResult
from pytest_retort.workspace.changes import is_unchanged, removed_files
from pytest_retort.workspace.copying import copy_entry, lay_over, tree_files

LARGE_FILES, LARGE_BYTES = 200, 2_000_000


@dataclass(frozen=True, kw_only=True)
class Recipe:
    folder: Path
    language: str | None = None
    seed: Literal["auto", "copy", "reference"] = "auto"
    paths: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)  # further keys of task.yaml
    sandbox: str = "auto"
    repeat: int = 3


@dataclass(frozen=True, kw_only=True)
class GeneratedTask:
    requirements: Sequence[str]
    still_pass: int
    left_out: Mapping[str, str]  # by test, why


@dataclass(frozen=True, kw_only=True)
class Outcomes:
    hidden: Mapping[str, CaseResult]
    everything: Mapping[str, CaseResult]
    problem: str | None


def make_task(
    commit: Commit, recipe: Recipe, registry: Registry, say: Callable[[str], None]
) -> GeneratedTask:
    """Nothing is left of the folder unless the task is whole."""
    changed = [
        f for f in tree_files(commit.after) if not is_unchanged(commit.after, commit.before, f)
    ]
    language = _language(commit, changed, recipe, registry)
    with new_folder(recipe.folder):
        settings = _write_draft(commit, changed, language, recipe)
        cell = trial_cell(load_task(str(recipe.folder.absolute())), language.name, recipe.sandbox)
        say("Running the tests before the commit.")
        before = _try(cell, None, registry)
        afters = []
        for number in range(1, recipe.repeat + 1):
            say(f"Running the tests after the commit ({number} of {recipe.repeat}).")
            afters.append(_try(cell, "reference", registry))
        generated = sort_tests(before, afters)
        if leave_out := [*settings.get("leave_out", ()), *generated.left_out]:
            write_yaml(recipe.folder / "task.yaml", settings | {"leave_out": leave_out})
        listed = [
            {"id": f"R{number}", "requirement": in_words(test), "hidden_tests": [test]}
            for number, test in enumerate(generated.requirements, 1)
        ]
        text = json.dumps({"requirements": listed}, indent=2, ensure_ascii=False)
        (recipe.folder / "REQUIREMENTS.json").write_text(f"{text}\n", encoding="utf-8")
    return generated


def _language(
    commit: Commit, changed: Sequence[PurePosixPath], recipe: Recipe, registry: Registry
) -> Language:
    """The one in which the commit changes most tests."""
    if recipe.language and recipe.language not in registry.languages:
        raise unknown("language", recipe.language, registry.languages)

    def evidence(language: Language) -> tuple[int, bool]:
        tests = [
            f for f in changed if language.is_test(f) and language.holds_tests(commit.after, f)
        ]
        return len(tests), language.marks_project(language.find_project(commit.after))

    names = [recipe.language] if recipe.language else registry.languages
    language = max((registry.languages[name] for name in names), key=evidence)
    if not evidence(language)[0]:
        raise BadInput(
            f"The commit {commit.id[:10]} changes no tests, so nothing would tell that it is done.",
            cure="Choose one that adds or changes a test.",
        )
    return language


def _write_draft(
    commit: Commit, changed: Sequence[PurePosixPath], language: Language, recipe: Recipe
) -> dict[str, Any]:
    folder, removed = recipe.folder, removed_files(commit.after, commit.before)
    tests = [file for file in changed if language.is_test(file)]
    sources = [file for file in changed if not language.is_test(file)]
    for file in tests:
        copy_entry(commit.after, folder / "hidden-tests", file)
    for file in sources:
        copy_entry(commit.after, folder / "solutions/reference" / language.name, file)
    if not sources and all(map(language.is_test, removed)):
        raise BadInput("This commit changes tests alone.", cure="Choose one that changes code too.")
    (folder / "solutions").mkdir(exist_ok=True)
    reference: dict[str, Any] = {"description": f"The commit {commit.id}."}
    reference |= {"remove": [str(file) for file in removed]} if removed else {}
    write_yaml(folder / "solutions/solutions.yaml", {"reference": reference})
    code = [file for file in sources if file.suffix in language.suffixes]
    settings: dict[str, Any] = {
        "name": folder.absolute().name,
        "description": commit.message.partition("\n")[0],
        "prompt": _prompt(commit, new_names(commit.before, commit.after, code, tests)),
        "languages": [language.name],
        "own_tests": "optional",
        **recipe.settings,
        **_seed(commit, recipe),
    }
    project = language.find_project(commit.before / settings.get("workdir", "."))
    within = project.relative_to(commit.before)
    inside = [file.relative_to(within) for file in removed if file.is_relative_to(within)]
    if gone := [str(f) for f in inside if language.is_test(f) and language.holds_tests(project, f)]:
        settings["leave_out"] = gone
    write_yaml(folder / "task.yaml", settings)
    return settings


def _seed(commit: Commit, recipe: Recipe) -> dict[str, Any]:
    sizes = [(commit.before / file).lstat().st_size for file in tree_files(commit.before)]
    is_large = len(sizes) > LARGE_FILES or sum(sizes) > LARGE_BYTES
    if recipe.seed == "copy" or (recipe.seed == "auto" and not is_large):
        lay_over(commit.before, recipe.folder / "seed")
        return {}
    paths = {"paths": list(recipe.paths)} if recipe.paths else {}
    return {"seed": {"repo": commit.repo, "commit": commit.parent, **paths}}


def _prompt(commit: Commit, names: Mapping[PurePosixPath, Sequence[str]]) -> str:
    # Doubled braces would be read as one of the prompt's variables.
    lines = [re.sub(r"\{(?=\{)", "{ ", commit.message)]
    if names:
        lines += ["", "Tests that you cannot see will use these new names:", ""]
    for file, listed in names.items():
        words = ", ".join(f"`{name}`" for name in listed)
        lines.append(f"- in `{file}`: {words}" if listed else f"- the file `{file}`")
    return "\n".join(lines) + "\n"


def _try(cell: Cell, solution: str | None, registry: Registry) -> Outcomes:
    with solved(cell, solution, registry) as workspace:
        suites = Suites(cell, workspace)
        own = suites.own()
        found = suites.of_task(own)
    hidden = {case.id: case for case in found.hidden}
    seed = {case.id: case for case in found.seed.cases} if found.seed else {}
    failed = [case for case in suites.settled(own, found).cases if case.outcome == "failed"]
    return Outcomes(
        hidden=hidden,
        everything=seed | hidden | {case.id: case for case in failed},
        problem=own.problem or (found.seed.problem if found.seed else None),
    )


def sort_tests(before: Outcomes, afters: Sequence[Outcomes]) -> GeneratedTask:
    if problem := next((after.problem for after in afters if after.problem), None):
        raise BadInput(
            f"The tests do not run at the commit itself: {problem}\n",
            cure="Give --setup or --test as the project's CI has them.",
        )
    sound, left_out = [], {}
    for test in dict.fromkeys(name for after in afters for name in after.everything):
        results = [after.everything.get(test) for after in afters]
        failures = [each for each in results if each is None or each.outcome != "passed"]
        if not failures:
            sound.append(test)
        elif len(failures) < len(results) or failures[0] is None:
            left_out[test] = "it varies on the reference"
        else:
            why = failures[0].message.partition("\n")[0]
            how = "is skipped" if failures[0].outcome == "skipped" else "fails"
            left_out[test] = f"it {how} on the reference: {why}"
    passed_before = {name for name, case in before.everything.items() if case.outcome == "passed"}
    new = [test for test in sound if test in afters[0].hidden and test not in passed_before]
    if not new:
        reasons = "".join(f"\n  {test}: {why}" for test, why in list(left_out.items())[:10])
        raise BadInput(
            f"No test of this commit fails before it and passes after it.{reasons}\n",
            cure="Choose another commit, or give --setup if its tests lack something.",
        )
    return GeneratedTask(
        requirements=list(dict.fromkeys(map(bare, new))),
        still_pass=len(sound) - len(new),
        left_out=left_out,
    )
