"""A task as a folder that needs nothing outside it: no base task, repository or cache."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_retort.store.serialising import read_value, write_value
from pytest_retort.values.task import GitSource, Task
from pytest_retort.workspace.copying import copy_entry, lay_over
from pytest_retort.workspace.sources import material, material_files

RECORD = "task.json"
GIVEN = {"seed_folder": "seed", "dependencies_folder": "dependencies"}
HIDDEN = {"checks_folder": "checks", "hidden_tests_folder": "hidden-tests"}
MATERIAL = "material"


def pack_task(task: Task, language: str, target: Path, *, with_hidden: bool) -> None:
    """Never with its solutions."""
    for field, name in (GIVEN | HIDDEN if with_hidden else GIVEN).items():
        if folder := getattr(task, field):
            (target / name).mkdir(parents=True)
            lay_over(folder, target / name)
    if folder := material(task):
        for file in material_files(task, folder):
            copy_entry(folder, target / MATERIAL, file)
    places: dict[str, Any] = dict.fromkeys(
        [*GIVEN, *HIDDEN, "solutions_folder", "repository_folder"]
    )
    repository = task.repository and GitSource(repo="", commit="", paths=task.repository.paths)
    bare = replace(
        task,
        **places,
        folder=Path(),
        source="",
        base_folders=(),
        languages=(language,),
        repository=repository,
        mined_from=None,
        solutions={},
        requirement_places={},
        notes=(),
    )
    hidden: dict[str, Any] = {
        "requirements": (),
        "leave_out": (),
        "unstated": (),
        "not_demanded": (),
    }
    write_value(target / RECORD, bare if with_hidden else replace(bare, **hidden), durable=False)


def unpack_task(folder: Path) -> Task:
    names = GIVEN | HIDDEN | {"repository_folder": MATERIAL}
    places: dict[str, Any] = {f: folder / names[f] for f in names if (folder / names[f]).is_dir()}
    return replace(read_value(folder / RECORD, Task), folder=folder, **places)
