"""From a task's source to a Task."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from pytest_retort.errors import BadInput, Place
from pytest_retort.task.bundled import launch_contracts
from pytest_retort.task.exercises import is_exercise, load_exercise
from pytest_retort.task.harbor.task import is_harbor_task, load_harbor_task
from pytest_retort.task.links import check_link
from pytest_retort.task.listing import Listing, read_listing
from pytest_retort.task.markers import find_checks
from pytest_retort.task.requirements import REQUIREMENTS_FILE, read_requirements, with_checks
from pytest_retort.task.schema import TaskFile
from pytest_retort.task.solutions import read_solutions
from pytest_retort.task.sources import Location, locate, task_file
from pytest_retort.task.swebench.rows import read_rows
from pytest_retort.trees import files_below
from pytest_retort.userfiles.document import read_document
from pytest_retort.userfiles.names import nearest, quote, unknown
from pytest_retort.userfiles.node import Node, placed, user_path
from pytest_retort.userfiles.text import read_text
from pytest_retort.values.network import SEALED
from pytest_retort.values.task import GitSource, Task

UNSTATED_FILE = "NEEDS-PROMPT.md"  # a list of what the tests demand and the prompt does not say
_MARK = re.compile(r"\{\{ *([\w-]+) *\}\}")
_AS_IN_THE_FILE = (
    *("description", "timeout_minutes", "max_turns", "own_tests", "setup", "test", "leave_out"),
    *(
        "test_timeout_minutes",
        "workdir",
        "env",
        "pass_env",
        "services",
        "image",
        "show_test_output",
    ),
    *("mined_from", "not_demanded"),
)
_FOLDERS = ("seed", "checks", "hidden-tests", "solutions", "dependencies")


def load_task(source: str, *, relative_to: Path | None = None) -> Task:
    """`source` is a bundled name, a folder or a git source. A broken task raises BadInput."""
    if listing := read_listing(source.strip(), relative_to or Path.cwd()):
        return _row_task(listing)
    return load_location(locate(source.strip(), relative_to or Path.cwd()))


def _row_task(listing: Listing) -> Task:
    if listing.is_registry or not listing.choice:
        cure = f"Name a task's folder, or a SWE-bench row as {listing.file.name}#INSTANCE_ID."
        raise BadInput("This file is a suite of tasks.", cure=cure, place=Place(listing.file))
    _, found = read_rows(listing)[0]
    if isinstance(found, BadInput):
        raise found
    return found


def load_location(location: Location) -> Task:
    try:
        if not task_file(location.path) and is_harbor_task(location.path):
            return load_harbor_task(location)
        if not task_file(location.path) and is_exercise(location.path):
            return load_exercise(location)
        if not task_file(location.path) and location.repository:
            return _repository_task(location)
        return _folder_task(location)
    except OSError as error:
        raise BadInput(
            f"Cannot read the task: {error.strerror}.",
            cure="Check its permissions.",
            place=Place(Path(error.filename or location.path)),
        ) from None


def _folder_task(location: Location) -> Task:
    lineage = _lineage(location.path)
    nodes: dict[str, Node] = {}
    variables: dict[str, Node] = {}
    for own in reversed(lineage.values()):
        nodes.pop("name", None)  # not inherited
        nodes |= own
        variables |= own["prompt_vars"].entries() if "prompt_vars" in own else {}
    file = TaskFile.model_validate(Node(nodes, Place(task_file(location.path) or location.path, 1)))
    if not file.prompt:
        raise file.node.error(
            "This task has no prompt.", "Add `prompt:` with what the agent is to do."
        )
    name, repository = file.name or location.name, file.repository()
    task = Task(
        name=name,
        prompt=_filled(file.at("prompt"), variables),
        folder=location.path,
        source=location.source,
        base_folders=tuple(lineage)[1:],
        languages=tuple(dict.fromkeys(file.languages)),
        tags=tuple(dict.fromkeys(file.tags)),
        repository=repository,
        dependencies=file.wanted_dependencies(),
        network=file.network.value() if file.network else SEALED if file.mined_from else None,
        network_is_implied=bool(file.mined_from and not file.network),
        upstream=file.published_at(),
        notes=tuple(_notes(name, file, repository)),
        **file.given(*_AS_IN_THE_FILE),
    )
    return _with_parts(task)


def _notes(name: str, file: TaskFile, repository: GitSource | None) -> Iterator[str]:
    if file.validation:
        yield f"{name}: `validation` in its task.yaml has no effect."
    if repository and not re.fullmatch("[0-9a-fA-F]{7,40}", repository.commit):
        yield (
            f"{name} starts from {repository.commit}, which can move: "
            "name a commit to keep runs comparable."
        )


def _filled(prompt: Node, variables: Mapping[str, Node]) -> str:
    values = launch_contracts() | {name: node.raw().strip() for name, node in variables.items()}
    marks = _MARK.findall(prompt.text())
    for name in marks:
        # Other marks stay, since a task may be about templates. A near miss is a typo.
        if name not in values and nearest(name, values, likeness=0.85):
            raise unknown("prompt variable", name, values, place=prompt.place)
    for name, node in variables.items():
        if name not in marks:
            raise node.error(
                f"The prompt does not use the variable {quote(name)}.",
                f"Write {{{{{name}}}}} in the prompt, or remove it.",
            )
    return _MARK.sub(lambda mark: values.get(mark[1], mark[0]), prompt.text()).strip() + "\n"


def _lineage(folder: Path) -> dict[Path, dict[str, Node]]:
    """By folder, the keys of a task and then of each that it extends."""
    lineage: dict[Path, dict[str, Node]] = {}
    while True:
        file = task_file(folder)
        if file is None:
            raise BadInput(
                f"{folder} is not a task: it has no task.yaml.",
                cure="Correct the path, or write a task with `retort tasks new`.",
            )
        _refuse_links_out(folder)
        nodes = TaskFile.nodes(read_document(file))
        lineage[folder] = {key: node for key, node in nodes.items() if node.value is not None}
        extends = lineage[folder].get("extends")
        if extends is None:
            return lineage
        folder = _base_folder(extends, folder)
        if folder in lineage:
            raise extends.error("This task extends itself, in a circle.", "Remove one `extends`.")


def _base_folder(extends: Node, folder: Path) -> Path:
    with placed(extends.place):
        sibling = user_path(extends.text(), folder.parent)
        if "/" not in extends.text() and sibling != folder and task_file(sibling):
            return sibling
        return locate(extends.text(), folder).path


def _repository_task(location: Location) -> Task:
    """A repository with no task.yaml is the seed, and a file in it is the prompt."""
    readmes = sorted(location.path.glob("[Rr][Ee][Aa][Dd][Mm][Ee]*"))
    files = [file for file in (location.path, *readmes) if file.is_file() and not file.is_symlink()]
    prompt = read_text(files[0]).strip() if files else ""
    if not prompt:
        raise BadInput(
            f"{location.source} has no task.yaml and no text for a prompt.",
            cure="Name a task's folder or the prompt's file in it, as in URL#folder.",
        )
    return Task(
        name=location.name,
        prompt=prompt + "\n",
        folder=files[0].parent,
        source=location.source,
        repository=location.repository,
    )


def _with_parts(task: Task) -> Task:
    """With what lies beside task.yaml: seed, checks, hidden tests, requirements and solutions."""
    parts = _parts(task)
    seed, checks_folder, hidden_tests, solutions, manifests = map(parts.get, _FOLDERS)
    task = replace(
        task,
        seed_folder=seed,
        checks_folder=checks_folder,
        hidden_tests_folder=hidden_tests,
        solutions_folder=solutions,
        dependencies_folder=manifests if task.dependencies else None,
    )
    if (waiting := task.folder / UNSTATED_FILE).is_file():
        demands = re.findall(r"^[-*] +(.+?)\s*$", read_text(waiting), re.MULTILINE)
        task = replace(task, unstated=tuple(demands))
    checks = find_checks(checks_folder) if checks_folder else []
    ids = None if hidden_tests else [check.id for check in checks]
    if file := parts.get(REQUIREMENTS_FILE.lower()):
        requirements, places = read_requirements(file)
        task = replace(
            task, requirements=with_checks(requirements, checks), requirement_places=places
        )
        ids = list(places)
    if solutions:
        known = read_solutions(solutions, requirements=ids, languages=task.languages)
        task = replace(task, solutions=known)
    return task


def _refuse_links_out(folder: Path) -> None:
    for entry in folder.iterdir():
        if entry.is_symlink() and not entry.name.startswith("."):
            check_link(entry, folder)
        if entry.name.lower() in _FOLDERS and entry.is_dir():
            inside = entry.resolve() if entry.name.lower() == "seed" else folder
            for link in filter(Path.is_symlink, files_below(entry)):
                check_link(link, inside)


def _parts(task: Task) -> dict[str, Path]:
    """By name in lower case: the task's own, or else that of the nearest task that it extends."""
    parts: dict[str, Path] = {}
    for folder in (task.folder, *task.base_folders):
        for entry in sorted(folder.iterdir()):
            if entry.is_dir() == (entry.name.lower() in _FOLDERS):
                parts.setdefault(entry.name.lower(), entry)
    return parts
