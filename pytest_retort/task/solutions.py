"""Reads a task's known solutions: the folders in solutions/, and solutions.yaml."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from pytest_retort.task import keys
from pytest_retort.userfiles.document import read_document
from pytest_retort.userfiles.names import quote, unknown
from pytest_retort.userfiles.node import Node, given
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
        solutions[name] = _described(on_disk, entry, names, requirements)
    return {
        name: replace(solution, languages=_languages(name, solutions, entries) or languages)
        for name, solution in solutions.items()
    }


def _subfolders(folder: Path) -> tuple[str, ...]:
    names = (path.name for path in folder.iterdir() if path.is_dir())
    return tuple(sorted(name for name in names if not name.startswith((".", "__"))))


def _described(
    solution: Solution, entry: Node, names: Collection[str], requirements: Collection[str] | None
) -> Solution:
    fields = given(entry.fields(keys.SOLUTION))
    if not solution.languages and not fields.keys() & {"base", "edits", "remove"}:
        raise entry.error(
            f"The solution {quote(solution.name)} has no files.",
            f"Put them in solutions/{solution.name}/<language>/, or give it a `base` and `edits`.",
        )
    lists = {key: node.items() for key, node in fields.items()}
    languages = tuple(item.label().lower() for item in lists.get("languages", ()))
    return replace(
        solution,
        description=fields["description"].raw().strip() if "description" in fields else "",
        base=fields["base"].choice(names, "solution") if "base" in fields else None,
        languages=languages or solution.languages,
        edits=tuple(_edit(item) for item in lists.get("edits", ())),
        remove=tuple(item.inner_path() for item in lists.get("remove", ())),
        fails=tuple(_failure(item, requirements) for item in lists.get("fails", ())),
    )


def _edit(item: Node) -> Edit:
    fields = replace(item, name="This edit").fields(keys.EDIT, required=keys.EDIT)
    if not fields["old"].raw():
        raise fields["old"].error("old is empty.", "Give the text to replace.")
    return Edit(file=fields["file"].inner_path(), old=fields["old"].raw(), new=fields["new"].raw())


def _failure(item: Node, requirements: Collection[str] | None) -> str:
    name = item.text()
    if requirements is None or name in _GATES:
        return name
    if name not in requirements and name.partition("[")[0] not in requirements:
        raise unknown("requirement", name, [*requirements, *_GATES], place=item.place)
    return name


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
