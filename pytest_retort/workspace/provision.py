"""From a cell to a workspace that is ready for the clock to start."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from pytest_retort.errors import BenchError, MissingProgram
from pytest_retort.languages.authored import authored_files
from pytest_retort.languages.protocol import Language, Site, SuiteRequest
from pytest_retort.sandboxes.protocol import Box, BoxSpec, Mount, Sandbox
from pytest_retort.task.checkout import cache_root
from pytest_retort.values.cell import Cell
from pytest_retort.values.score import SuiteResult
from pytest_retort.values.task import Task
from pytest_retort.workspace.copying import copy_entry, tree_files
from pytest_retort.workspace.dependencies import with_dependencies
from pytest_retort.workspace.layout import TOOLCHAIN, Workspace
from pytest_retort.workspace.places import Folders, held_port, make_parent, sweep, workspace_parent
from pytest_retort.workspace.prompt import PROMPT_FILE, build_prompt
from pytest_retort.workspace.repository import commit_files, init_repository
from pytest_retort.workspace.seal import seal_for
from pytest_retort.workspace.services import port_variable, run_setup
from pytest_retort.workspace.sources import holds_answers, lay_seed
from pytest_retort.workspace.tools.protocol import Tool

_versions: dict[object, str] = {}


class NoLanguage(Language):
    """For a cell with no language: there is no toolchain to make ready, and no test runner."""

    name, title, version_command = "none", "", ()

    def run_tests(self, site: Site, request: SuiteRequest) -> SuiteResult:
        raise BenchError("this cell has no language, so its tests cannot be run")


@contextmanager
def provisioned(
    cell: Cell,
    *,
    run_id: str,
    language: Language | None,
    sandbox: Sandbox,
    tool: Tool | None = None,
    hidden: Sequence[Path] = (),
    parent: Path | None = None,
    feedback: str = "",
    keep: bool = False,
) -> Iterator[Workspace]:
    """`hidden` names more folders that no box may see; `feedback` is for a second try.

    With `keep`, it is for paid work, and the caller removes it.
    """
    language, tool = language or NoLanguage(), tool or Tool()
    place = Folders(workspace_parent(parent), run_id)
    make_parent(place.parent)
    sweep(place.parent)
    with ExitStack() as stack:
        unpaid = stack.enter_context(ExitStack())
        unpaid.enter_context(place.disposable())
        if not keep:
            stack.callback(place.remove)
        ports = {
            name: str(stack.enter_context(held_port(place.parent)))
            for name in ("PORT", *map(port_variable, cell.task.services))
        }
        cache = _cache_of(language)
        workspace = Workspace(
            path=place.work,
            prompt=build_prompt(cell, language, tool.prompt, feedback),
            port=int(ports["PORT"]),
            baseline=place.baseline,
            language=language,
            sandbox=sandbox,
            spec=_box_spec(cell, place, language, tool, cache, ports, hidden),
            cache=cache,
            workdir=cell.task.workdir,
            services=cell.task.services,
            mcp_servers=tool.mcp_servers,
            tooling_paths=tool.paths,
        )
        workspace = replace(workspace, seal=seal_for(cell, sandbox, workspace.spec))
        workspace = _fill(workspace, cell.task, tool)
        if keep:
            unpaid.close()
        yield workspace


def probe_toolchain(
    cell: Cell,
    *,
    run_id: str,
    language: Language | None,
    sandbox: Sandbox,
    parent: Path | None = None,
) -> str | None:
    """The version that this cell would get. Raises MissingProgram."""
    if language is None:
        return None
    place = Folders(workspace_parent(parent), run_id)
    make_parent(place.parent)
    bare = replace(cell, task=replace(cell.task, env={}))
    try:
        spec = _box_spec(bare, place, language, Tool(), _cache_of(language), {}, ())
        with sandbox.open(spec) as box:
            return _toolchain_version(language, box)
    finally:
        place.remove()


def passed_variables(task: Task) -> dict[str, str]:
    """The user's variables that the task asks for. They may be secret."""
    return {name: os.environ[name] for name in task.pass_env if name in os.environ}


def _cache_of(language: Language) -> Path:
    return cache_root() / "languages" / language.name


def _task_environment(task: Task, ports: Mapping[str, str]) -> dict[str, str]:
    known = {**os.environ, **ports}

    def fill(match: re.Match[str]) -> str:
        if match[1] not in known:
            raise BenchError(f"{task.name} needs the variable {match[1]}, which is not set")
        return known[match[1]]

    passed = passed_variables(task)
    return passed | {name: re.sub(r"\$\{(\w+)\}", fill, text) for name, text in task.env.items()}


def _box_spec(
    cell: Cell,
    place: Folders,
    language: Language,
    tool: Tool,
    cache: Path,
    ports: Mapping[str, str],
    hidden: Sequence[Path],
) -> BoxSpec:
    task, root = cell.task, place.root
    for folder in (place.work, place.baseline, root / "tmp", root / TOOLCHAIN, cache):
        folder.mkdir(parents=True, exist_ok=True)
    (root / "home").mkdir(mode=0o700)
    toolchain, tooling = language.environment(root / TOOLCHAIN, cache), tool.environment()
    return BoxSpec(
        run_id=place.run_id,
        root=root,
        cwd=place.work,
        home=root / "home",
        tmp=root / "tmp",
        env={**toolchain.env, **tooling.env, **_task_environment(task, ports), **ports},
        path=(*toolchain.path, *tooling.path),
        mounts=(Mount(path=cache), *toolchain.mounts, *tooling.mounts),
        hidden=(place.parent, cache_root(), *holds_answers(task), *hidden),
        settings=replace(cell.sandbox, image=task.image or cell.sandbox.image),
    )


def _fill(workspace: Workspace, task: Task, tool: Tool) -> Workspace:
    path = workspace.path
    lay_seed(task, path)
    tool.lay(path)
    if not (path / PROMPT_FILE).exists():
        (path / PROMPT_FILE).write_text(workspace.prompt, encoding="utf-8")
    (path / task.workdir).mkdir(parents=True, exist_ok=True)
    given = set(tree_files(path))
    init_repository(path)
    with workspace.sandbox.open(_with_writable_cache(workspace)) as box:
        version = _known_version(workspace, box)
        workspace.language.provision(workspace.site(box))
        workspace = with_dependencies(replace(workspace, toolchain_version=version), task)
        if task.setup:
            what = f"the setup of {task.name}"
            run_setup(box, ["sh", "-c", task.setup], path / task.workdir, what=what)
        workspace.language.fetch_seed_dependencies(workspace.site(box))
        tool.prepare(box, path)
    # What set-up wrote is not the agent's work, so it belongs to the start.
    start = sorted(f for f in given | set(authored_files(path)) if os.path.lexists(path / f))
    for file in start:
        copy_entry(path, workspace.baseline, file)
    # A tool's own state, such as its database, changes as it is used.
    commit_files(path, [file for file in start if file in given or not workspace.is_tooling(file)])
    return workspace


def _with_writable_cache(workspace: Workspace) -> BoxSpec:
    others = [mount for mount in workspace.spec.mounts if mount.path != workspace.cache]
    return replace(workspace.spec, mounts=(Mount(path=workspace.cache, mode="write"), *others))


def _known_version(workspace: Workspace, box: Box) -> str | None:
    """Asked once for each program: a version manager's shim takes a tenth of a second."""
    if not (command := workspace.language.version_command):
        return None
    key = box.which(command[0]), command, workspace.spec.settings
    if key not in _versions:
        _versions[key] = _toolchain_version(workspace.language, box)
    return _versions[key]


def _toolchain_version(language: Language, box: Box) -> str:
    program = language.version_command[0]
    result = box.run(language.version_command, timeout=120) if box.which(program) else None
    if result is None or result.returncode:
        problem = f"does not run ({result.stderr.strip()})" if result else "is not installed"
        raise MissingProgram(
            f"{language.name} needs `{program}`, which {problem}. {language.install_hint}"
        )
    return (result.stdout.strip() or result.stderr.strip()).partition("\n")[0]
