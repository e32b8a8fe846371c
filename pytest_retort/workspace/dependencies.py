"""A task's `dependencies`: installed once for all seeds that share them, and copied for each cell.

No box can write to a finished environment, and an agent sees none but its own: that of a later
commit may hold a later release of the project.
"""

from __future__ import annotations

import json
import os
import sys
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pytest_retort.digests import digest, file_digest
from pytest_retort.errors import BenchError
from pytest_retort.languages.common.caches import built_once, downloads
from pytest_retort.languages.installers.catalogue import BY_TOOL
from pytest_retort.languages.installers.protocol import Installer, InstallJob
from pytest_retort.process import run_program
from pytest_retort.sandboxes.protocol import DownloadsMount, Mount
from pytest_retort.task.checkout import cache_root
from pytest_retort.trees import remove
from pytest_retort.values.task import Task
from pytest_retort.workspace.copying import clear_place, lay_over, tree_files
from pytest_retort.workspace.layout import TOOLCHAIN, Workspace
from pytest_retort.workspace.prompt import PROMPT_FILE
from pytest_retort.workspace.repository import init_repository

WORK, CONTENTS = "work", "contents.json"


def with_dependencies(workspace: Workspace, task: Task) -> Workspace:
    """Installs them into a workspace that holds the seed. Raises BenchError."""
    if task.dependencies is None:
        return workspace
    installer, parent = BY_TOOL[task.dependencies.tool], cache_root() / "environments"
    shared = downloads(parent)
    shared.mkdir(parents=True, exist_ok=True)
    mounts = (*workspace.spec.mounts, DownloadsMount(path=shared, mode="write"))
    with workspace.sandbox.open(replace(workspace.spec, mounts=mounts)) as box:
        job = InstallJob(
            site=workspace.site(box),
            top=workspace.path,
            tool=task.dependencies.tool,
            date=task.dependencies.date,
            downloads=shared,
        )
        name = _name(installer, workspace, task)
        environment = built_once(parent / name, lambda new: _build(installer, job, task, new))
        _lay(installer, job, environment)
        installer.finish(job)
    spec = replace(workspace.spec, mounts=(*workspace.spec.mounts, Mount(path=environment)))
    return replace(workspace, spec=spec, installed=environment / TOOLCHAIN)


def _name(installer: Installer, workspace: Workspace, task: Task) -> str:
    trees = filter(None, [workspace.path, task.dependencies_folder])
    files = {file: tree / file for tree in trees for file in tree_files(tree)}
    read = [file for file in files if installer.reads(file)]
    # Shared with an older seed, a copy of the repository's own code would be a later one.
    if any(installer.copies_source(files[file]) for file in read):
        read = [file for file in files if file.name != PROMPT_FILE]
    manifests = {str(file): file_digest(files[file]) for file in read}
    # Python's venv is made from the Python that runs us, which need not be the box's.
    toolchain = [workspace.toolchain_version, sys.version, sys.base_prefix, task.image]
    sandbox = [workspace.sandbox.name, workspace.spec.settings.image]
    return digest(task.dependencies, task.workdir, manifests, dict(task.env), toolchain, sandbox)


def _build(installer: Installer, job: InstallJob, task: Task, environment: Path) -> None:
    """In a copy of the seed, so that the first cell gets no more than the others."""
    top = job.site.scratch / WORK
    for tree in filter(None, [job.top, task.dependencies_folder]):
        lay_over(tree, top)
    (top / task.workdir).mkdir(parents=True, exist_ok=True)
    init_repository(top)  # a project's install scripts may expect one
    job = replace(job, top=top, site=replace(job.site, path=top / task.workdir))
    places, kept = _places(job), []
    for path in filter(Path.exists, installer.install(job)):
        part = WORK if path.is_relative_to(top) else TOOLCHAIN
        kept.append([part, str(path.relative_to(places[part]))])
        _copy(path, clear_place(environment, PurePosixPath(*kept[-1])))
    origins = {WORK: str(top), TOOLCHAIN: str(job.site.private), "downloads": str(job.downloads)}
    environment.mkdir(exist_ok=True)
    (environment / CONTENTS).write_text(json.dumps({"kept": kept, "origins": origins}))
    remove(top)


def _lay(installer: Installer, job: InstallJob, environment: Path) -> None:
    contents, places = json.loads((environment / CONTENTS).read_text()), _places(job)
    moves = {old: str(places[part]) for part, old in contents["origins"].items()}
    for part, name in contents["kept"]:
        copy = clear_place(places[part], PurePosixPath(name))
        _copy(environment / part / name, copy)
        for pattern in installer.with_paths:
            for file in copy.parent.glob(pattern):
                _rename_places(file, moves)


def _places(job: InstallJob) -> dict[str, Path]:
    return {WORK: job.top, TOOLCHAIN: job.site.private, "downloads": downloads(job.site.private)}


def _rename_places(file: Path, moves: dict[str, str]) -> None:
    if file.is_file() and not file.is_symlink():
        data = file.read_bytes()
        for old, new in moves.items():
            data = data.replace(os.fsencode(old), os.fsencode(new))
        file.write_bytes(data)


def _copy(source: Path, target: Path) -> None:
    """A true copy: through a link of either kind, a cell could change what the next one gets."""
    result = run_program(["cp", "-RPp", source, target])
    if result.returncode:
        raise BenchError(f"{source} could not be copied: {result.stderr.strip()[-500:]}")
