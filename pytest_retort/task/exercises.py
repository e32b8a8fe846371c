"""An Exercism practice exercise, as Aider's polyglot suite holds them, read as a task."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from pytest_retort.errors import BadInput, Place
from pytest_retort.task.cached_files import cached_folder
from pytest_retort.task.exercise_tracks import SUFFIXES, TRACKS, Exercise, Files
from pytest_retort.task.sources import Location
from pytest_retort.trees import files_below
from pytest_retort.userfiles.document import read_document
from pytest_retort.userfiles.node import Node
from pytest_retort.userfiles.text import read_text
from pytest_retort.values.network import SEALED
from pytest_retort.values.task import Dependencies, Solution, Task, Upstream

CONFIG = ".meta/config.json"
PROMPT_FILES = ("introduction.md", "instructions.md", "instructions.append.md")
TEST_MINUTES = 3
NOTE = """\
## What to change

Write your solution in {files}. Hidden tests will call it: keep the names and signatures that
are there, since the tests use them. Use only the standard library, and what the project already
depends on. The tests and build files are put in place after you finish, and your own tests are
not run.
"""


def is_exercise(folder: Path) -> bool:
    return (folder / CONFIG).is_file() and (folder / ".docs").is_dir()


def load_exercise(location: Location) -> Task:
    """Its folder is only read. Seed, hidden tests and reference are written to the cache."""
    folder = location.path
    exercise, language = _read(folder)
    try:
        plan = TRACKS[language](exercise)
    except ValueError as error:
        problem = f"Its package.json is not JSON: {error}."
        raise BadInput(problem, cure="Restore it.", place=Place(folder)) from None
    parts = _written(
        {
            "seed": plan.seed,
            "hidden-tests": plan.hidden,
            f"solutions/reference/{language}": plan.reference,
        }
    )
    docs = [folder / ".docs" / name for name in PROMPT_FILES]
    texts = [read_text(file).strip() for file in docs if file.exists() or file == docs[1]]
    stubs = ", ".join(f"`{file}`" for file in exercise.stubs if file.name != "Cargo.toml")
    return Task(
        name=f"{language}-{exercise.slug}",
        prompt="\n\n".join([*texts, NOTE.format(files=stubs)]),
        folder=folder,
        source=location.source,
        description=exercise.blurb,
        languages=(language,),
        own_tests="ignored",
        show_test_output=True,
        dependencies=Dependencies(tool=plan.installer) if plan.installer else None,
        network=SEALED,
        network_is_implied=True,
        upstream=Upstream(repos=(f"exercism/{language}", "Aider-AI/polyglot-benchmark")),
        setup=plan.setup,
        test=plan.test,
        test_timeout_minutes=TEST_MINUTES,
        seed_folder=parts / "seed",
        hidden_tests_folder=parts / "hidden-tests",
        solutions_folder=parts / "solutions",
        solutions={"reference": Solution(name="reference", languages=(language,))},
    )


def _read(folder: Path) -> tuple[Exercise, str]:
    files = {}
    for file in files_below(folder):
        if file.is_symlink():
            raise BadInput(
                "An exercise may hold no link.", cure="Replace it with a copy.", place=Place(file)
            )
        files[PurePosixPath(file.relative_to(folder))] = file.read_bytes()
    config = read_document(folder / CONFIG)
    stubs, tests, examples = (
        _listed(config, key, files) for key in ("solution", "test", "example")
    )
    language = next((SUFFIXES[stub.suffix] for stub in stubs if stub.suffix in SUFFIXES), None)
    if language is None:
        raise config.error(
            f"Exercises can be run in {', '.join(TRACKS)}, and {stubs[0]} is in none of them.",
            "Leave this exercise out.",
        )
    blurb = config.entries().get("blurb")
    exercise = Exercise(
        slug=folder.name,
        blurb=blurb.raw() if blurb else "",
        files=files,
        stubs=stubs,
        tests=tests,
        examples=examples,
    )
    return exercise, language


def _listed(config: Node, key: str, files: Files) -> tuple[PurePosixPath, ...]:
    lists = config.entries().get("files")
    items = lists.entries()[key].items() if lists and key in lists.entries() else []
    if not items:
        raise config.error(f"This exercise lists no `{key}` file.", "Name one under `files`.")
    for item in items:
        if PurePosixPath(item.text()) not in files:
            raise item.error(f"This exercise has no file {item.text()}.", "Restore it.")
    return tuple(PurePosixPath(item.text()) for item in items)


def _written(parts: Mapping[str, Files]) -> Path:
    files = {f"{part}/{file}": data for part in parts for file, data in parts[part].items()}
    return cached_folder("exercises", files)
