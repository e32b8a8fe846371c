"""From a container task's cell to a running container that is ready for the clock to start."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.protocol import BoxSpec, Mount, Sandbox
from pytest_retort.sandboxes.task_container import Image, RunsContainers, TaskContainer
from pytest_retort.task.checkout import cache_root
from pytest_retort.values.cell import Cell, ContainerMcpServer, sandbox_of
from pytest_retort.values.container import ContainerTask, ImageSource
from pytest_retort.workspace.containers.fresh import FreshContainers
from pytest_retort.workspace.containers.layout import ContainerWorkspace, SameContainer
from pytest_retort.workspace.containers.skills import skills_note
from pytest_retort.workspace.containers.start_up import healthy, start
from pytest_retort.workspace.containers.variables import filled
from pytest_retort.workspace.copying import lay_over
from pytest_retort.workspace.places import Folders, make_parent, sweep
from pytest_retort.workspace.provision import NoLanguage, passed_variables
from pytest_retort.workspace.seal import Seal, network_in_force
from pytest_retort.workspace.sources import holds_answers
from pytest_retort.workspace.tools.protocol import Tool

_failed_images: dict[ImageSource, BenchError] = {}  # so that each replicate does not wait anew


def engine_of(sandbox: Sandbox) -> RunsContainers:
    if not isinstance(sandbox, RunsContainers):
        raise BenchError(f"The sandbox {sandbox.name} cannot run a task's container. Use docker.")
    return sandbox


def container_task(cell: Cell) -> ContainerTask:
    assert cell.task.container
    return cell.task.container


@contextmanager
def provisioned_container(
    cell: Cell,
    place: Folders,
    *,
    sandbox: Sandbox,
    tool: Tool,
    stand_ins: Mapping[str, str],
    mounts: Sequence[Mount] = (),
    hidden: Sequence[Path] = (),
    feedback: str = "",
    keep: bool = False,
) -> Iterator[ContainerWorkspace]:
    """With `keep`, it is for paid work: the caller stops or removes it."""
    task, engine = container_task(cell), engine_of(sandbox)
    image = _ready_image(engine, task.image)
    make_parent(place.parent)
    sweep(place.parent)
    with ExitStack() as unpaid:
        marker = unpaid.enter_context(ExitStack())
        marker.enter_context(place.disposable())
        unpaid.callback(place.remove)
        spec = _box_spec(cell, place, sandbox, image, tool)
        unpaid.callback(engine.remove_container, place.run_id)
        # A mount, such as the project's folder, may hold the answers.
        unseen = (place.parent, cache_root(), *holds_answers(cell.task), *hidden)
        whole = replace(spec, mounts=(*spec.mounts, *mounts), hidden=unseen)
        container = engine.create_container(whole, image)
        workspace = _workspace(cell, place, spec, sandbox, container, image, stand_ins)
        start(workspace)
        _lay_files(workspace, cell, tool)
        workspace = healthy(workspace, task)
        skills = skills_note(workspace, task.skills_folder) if task.skills_folder else ""
        parts = [cell.task.prompt, skills, cell.prompt_text, tool.prompt, feedback]
        servers = [
            ContainerMcpServer(name=s.name, command=s.command, url=s.url, transport=s.transport)
            for s in task.mcp_servers
        ]
        workspace = replace(
            workspace,
            prompt="\n\n".join(part.strip() for part in parts if part.strip()) + "\n",
            mcp_servers=(*servers, *tool.mcp_servers),
            tooling_paths=tool.paths,
        )
        if keep:
            marker.close()
            unpaid.pop_all()
        yield workspace


@contextmanager
def kept_container(
    cell: Cell, place: Folders, *, sandbox: Sandbox, stand_ins: Mapping[str, str]
) -> Iterator[ContainerWorkspace | None]:
    """The container of an earlier launch, running again. None if this engine does not have it."""
    engine = engine_of(sandbox)
    if (container := engine.kept_container(place.run_id)) is None:
        yield None
        return
    try:
        image = _ready_image(engine, container_task(cell).image)
        make_parent(place.parent)
        spec = _box_spec(cell, place, sandbox, image, Tool())
        workspace = _workspace(cell, place, spec, sandbox, container, image, stand_ins)
        yield replace(workspace, was_stopped=True)
    finally:
        container.stop()


def _ready_image(engine: RunsContainers, source: ImageSource) -> Image:
    if source not in _failed_images:
        try:
            return engine.ready_image(source)
        except BenchError as error:
            _failed_images[source] = error
    raise BenchError(str(_failed_images[source]))


def _box_spec(cell: Cell, place: Folders, sandbox: Sandbox, image: Image, tool: Tool) -> BoxSpec:
    task, root, tooling = container_task(cell), place.root, tool.environment()
    for folder in (place.work, place.baseline, root / "tmp", root / "home"):
        folder.mkdir(parents=True, exist_ok=True)
    return BoxSpec(
        run_id=place.run_id,
        root=root,
        cwd=Path(task.workdir or image.workdir),
        home=root / "home",
        tmp=root / "tmp",
        env={**tooling.env, **passed_variables(cell.task), **filled(task.env, cell)},
        path=tooling.path,
        mounts=tooling.mounts,
        routed=network_in_force(cell, sandbox).is_open,
        settings=replace(sandbox_of(cell.task, cell.sandbox), image=image.id),
    )


def _workspace(
    cell: Cell,
    place: Folders,
    spec: BoxSpec,
    sandbox: Sandbox,
    container: TaskContainer,
    image: Image,
    stand_ins: Mapping[str, str],
) -> ContainerWorkspace:
    engine, network = engine_of(sandbox), network_in_force(cell, sandbox)
    # Without the task's variables: an index or a proxy that they name is not the user's own.
    seal = Seal(network, FreshContainers(engine, image), replace(spec, env={}))
    seal.stand_ins, seal.image_env = stand_ins, image.variables
    return ContainerWorkspace(
        path=place.work,
        prompt=cell.task.prompt,
        port=0,
        baseline=place.baseline,
        language=NoLanguage(),
        sandbox=SameContainer(sandbox.name, container, container_task(cell).user),
        spec=spec,
        cache=spec.tmp,
        container=container,
        seal=None if network.is_open else seal,
        engine=engine,
        image=image,
    )


def _lay_files(workspace: ContainerWorkspace, cell: Cell, tool: Tool) -> None:
    """The task's own upload and the tooling's files. They are the start of the baseline too."""
    if upload := container_task(cell).upload:
        lay_over(upload, workspace.baseline)
    tool.lay(workspace.baseline)
    if removed := cell.own_tooling and cell.own_tooling.remove:
        workspace.shell('rm -rf -- "$@"', *(workspace.folder / path for path in removed))
    if any(workspace.baseline.iterdir()):
        workspace.container.copy_in(workspace.baseline, workspace.folder)
    if cell.tooling != "none":
        with workspace.open() as box:
            tool.prepare(box, workspace.spec.cwd)
