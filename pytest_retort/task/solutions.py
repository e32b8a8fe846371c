"""Reads a task's known solutions: the folders in solutions/, and solutions.yaml."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from pytest_retort.task.schema import SolutionKeys
from pytest_retort.userfiles.document import read_document
from pytest_retort.userfiles.names import quote, unknown
from pytest_retort.userfiles.node import Node
from pytest_retort.values.task import Edit, Solution

_GATES = ("own-tests", "seed-tests")


def read_solutions(
    folder: Path, *, requirements: Collection[str] | None, languages: tuple[str, ...]
) -> dict[str, Solution]:
    """`requirements` are the ids that `fails` may name: None if only a run can tell them."""
    solutions = {
        name: Solution(name=name, languages=_subfolders(folder / name))
        for name in _subfolders(folder)
    }
    file = folder / "solutions.yaml"
    entries = read_document(file).entries() if file.is_file() else {}
    names = {*solutions, *entries}
    for name, entry in entries.items():
        on_disk = solutions.get(name, Solution(name=Node(name, entry.place).label()))
        solutions[name] = _described(
            on_disk, SolutionKeys.model_validate(entry), names, requirements
        )
    return {
        name: replace(solution, languages=_languages(name, solutions, entries) or languages)
        for name, solution in solutions.items()
    }


def _subfolders(folder: Path) -> tuple[str, ...]:
    names = (path.name for path in folder.iterdir() if path.is_dir())
    return tuple(sorted(name for name in names if not name.startswith((".", "__"))))


def _described(
    on_disk: Solution, keys: SolutionKeys, names: Collection[str], ids: Collection[str] | None
) -> Solution:
    if not on_disk.languages and not keys.given("base", "edits", "remove"):
        raise keys.node.error(
            f"The solution {quote(on_disk.name)} has no files.",
            f"Put them in solutions/{on_disk.name}/<language>/, or give it a `base` and `edits`.",
        )
    for edit in keys.edits:
        if not edit.old:
            raise edit.at("old").error("old is empty.", "Give the text to replace.")
    if keys.fails and ids is not None:
        for name, item in zip(keys.fails, keys.at("fails").items(), strict=True):
            if name not in (*_GATES, *ids) and name.partition("[")[0] not in ids:
                raise unknown("requirement", name, [*ids, *_GATES], place=item.place)
    return replace(
        on_disk,
        base=keys.at("base").choice(names, "solution") if keys.base else None,
        languages=keys.languages or on_disk.languages,
        edits=tuple(Edit(**edit.given()) for edit in keys.edits),
        **keys.given("description", "remove", "fails"),
    )


def _languages(
    name: str, solutions: Mapping[str, Solution], entries: Mapping[str, Node]
) -> tuple[str, ...]:
    """Its own, or else those of its nearest base that has any."""
    chain = [name]
    while (base := solutions[chain[-1]].base) is not None:
        if base in chain:
            raise entries[name].error(
                f"The bases go in a circle: {' -> '.join([*chain, base])}.", "Remove one `base`."
            )
        chain.append(base)
    return next((solutions[link].languages for link in chain if solutions[link].languages), ())
