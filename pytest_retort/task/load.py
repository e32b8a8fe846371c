"""From a task's source to a Task."""

from __future__ import annotations

from pathlib import Path

from pytest_retort.errors import BadInput, Place
from pytest_retort.task import keys
from pytest_retort.task.parts import refuse_links_out, with_parts
from pytest_retort.task.prompt import fill_prompt
from pytest_retort.task.settings import with_settings
from pytest_retort.task.sources import Location, locate, task_file
from pytest_retort.userfiles.document import read_document
from pytest_retort.userfiles.node import Node, given
from pytest_retort.userfiles.text import read_text
from pytest_retort.values.task import Task


def load_task(source: str, *, relative_to: Path | None = None) -> Task:
    """`source` is a bundled name, a folder or a git source. A broken task raises BadInput."""
    location = locate(source.strip(), relative_to or Path.cwd())
    if location.repository and not task_file(location.path):
        return _repository_task(location)
    try:
        return _folder_task(location)
    except OSError as error:
        raise BadInput(
            f"Cannot read the task: {error.strerror}.",
            cure="Check its permissions.",
            place=Place(Path(error.filename or location.path)),
        ) from None


def _folder_task(location: Location) -> Task:
    lineage = _lineage(location.path)
    fields: dict[str, Node] = {}
    variables: dict[str, Node] = {}
    for own in reversed(lineage.values()):
        fields |= own
        variables |= own["prompt_vars"].entries() if "prompt_vars" in own else {}
    if "prompt" not in fields:
        raise BadInput(
            "This task has no prompt.",
            cure="Add `prompt:` with what the agent is to do.",
            place=Place(task_file(location.path) or location.path, 1),
        )
    name = lineage[location.path].get("name")
    task = Task(
        name=name.label() if name else location.name,
        prompt=fill_prompt(fields["prompt"], variables),
        folder=location.path,
        source=location.source,
        base_folders=tuple(lineage)[1:],
    )
    return with_parts(with_settings(task, fields))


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
        refuse_links_out(folder)
        lineage[folder] = given(read_document(file).fields(keys.TASK))
        extends = lineage[folder].get("extends")
        if extends is None:
            return lineage
        folder = _base_folder(extends, folder)
        if folder in lineage:
            raise extends.error("This task extends itself, in a circle.", "Remove one `extends`.")


def _base_folder(extends: Node, folder: Path) -> Path:
    sibling = extends.path(folder.parent)
    if "/" not in extends.text() and sibling != folder and task_file(sibling):
        return sibling
    with extends.blamed():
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
