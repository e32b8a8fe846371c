"""Creates a container around our supervisor, starts it, and gives the link to it."""

from __future__ import annotations

import io
import tarfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.containers.compiler import compiled_supervisor, supervisor_name
from pytest_retort.sandboxes.containers.engine import BOX_LABEL, MADE_LABEL, Engine, engine_errors
from pytest_retort.sandboxes.containers.files import Copy, Files
from pytest_retort.sandboxes.containers.link import ChannelClosed, Kind, Link
from pytest_retort.sandboxes.containers.volumes import filled_once, volume_mount
from pytest_retort.sandboxes.protocol import BoxSpec
from pytest_retort.sandboxes.task_container import Image

OURS = PurePosixPath("/.retort")
SUPERVISOR = OURS / "supervisor" / "box-supervisor"
COMMAND = [str(SUPERVISOR)]
ENDING_SECONDS = 8


def create(
    engine: Engine,
    image: Image,
    *,
    labels: Mapping[str, str],
    mounts: Sequence[Any] = (),
    user: str = "0:0",
    **host_config: Any,
) -> str:
    ours = volume_mount(_supervisor_volume(engine, image), SUPERVISOR.parent)
    # No log: the engine would keep all that passes through the link, keys too.
    config = {"init": False, "log_config": {"type": "none"}, **host_config}
    with engine_errors("create a container"):
        container = engine.api.create_container(
            image.id,
            entrypoint=COMMAND,
            user=user,
            working_dir="/",
            stdin_open=True,  # for one client: it closes when that one goes
            labels={MADE_LABEL: "container", **labels},
            healthcheck={"test": ["NONE"]},
            use_config_proxy=False,
            host_config=engine.api.create_host_config(mounts=[ours, *mounts], **config),
        )
    return str(container["Id"])


def limits_of(engine: Engine, spec: BoxSpec) -> dict[str, Any]:
    limits = spec.settings
    memory = limits.memory_mb and limits.memory_mb * 1024 * 1024
    cpus = limits.cpus and min(limits.cpus, engine.facts["NCPU"])  # it refuses more than it has
    return {
        "mem_limit": memory,
        "memswap_limit": memory,
        "nano_cpus": round(cpus * 1e9) if cpus else None,
        "pids_limit": limits.processes,
        "shm_size": "1g",
        "network_mode": None if spec.routed else "none",
    }


def start(engine: Engine, container: str) -> Link:
    with engine_errors("start a container"):
        stdin = engine.api.attach_socket(container, {"stream": 1, "stdin": 1})
        stdout = engine.api.attach_socket(container, {"stream": 1, "stdout": 1, "stderr": 1})
        link = Link(stdin, stdout)
        try:
            engine.api.start(container)
            link.send(Kind.END, 0)  # without a first word from us, it soon ends by itself
            link.greeting.receive()
        except ChannelClosed:
            raise BenchError(f"The container did not answer. {link.complaint}".strip()) from None
        except BaseException:
            link.hang_up()
            raise
    return link


@contextmanager
def helper(engine: Engine, image: Image, volume: str, place: PurePosixPath) -> Iterator[Files]:
    """A short-lived container that runs nothing of the image, to write into a volume."""
    mounts = [volume_mount(volume, place, writable=True)]
    labels = {BOX_LABEL: uuid.uuid4().hex}
    container = create(
        engine, image, labels=labels, mounts=mounts, network_mode="none", auto_remove=True
    )
    try:
        yield Files(start(engine, container))
    finally:
        engine.remove_container(container)


@contextmanager
def unstarted(engine: Engine, image: Image, *mounts: Any) -> Iterator[str]:
    config = engine.api.create_host_config(mounts=list(mounts), network_mode="none")
    labels = {MADE_LABEL: "container", BOX_LABEL: uuid.uuid4().hex}
    container = engine.api.create_container(
        image.id, entrypoint=["unused"], labels=labels, host_config=config
    )["Id"]
    try:
        yield container
    finally:
        engine.remove_container(container)


def archive_of(copies: Iterable[Copy], texts: Mapping[str, str] | None = None) -> bytes:
    """For a container that has not started. All of it is root's."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, text in (texts or {}).items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
        for copy in copies:
            name = str(copy.place.relative_to("/"))
            if copy.source:
                archive.add(copy.source, name, recursive=False, filter=_as_roots(copy))
            elif copy.link_to:
                entry = tarfile.TarInfo(name)
                entry.type, entry.linkname = tarfile.SYMTYPE, copy.link_to
                archive.addfile(entry)
    return data.getvalue()


def _as_roots(copy: Copy) -> Callable[[tarfile.TarInfo], tarfile.TarInfo | None]:
    def change(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        entry.mode, entry.uid, entry.gid = copy.mode_for(entry.mode), 0, 0
        return None if entry.isdev() else entry

    return change


def _supervisor_volume(engine: Engine, image: Image) -> str:
    architecture = engine.facts["Architecture"]

    def fill(volume: str) -> None:
        program = Copy(SUPERVISOR, compiled_supervisor(architecture), read_only=True)
        mount = volume_mount(volume, SUPERVISOR.parent, writable=True)
        with unstarted(engine, image, mount) as container:
            engine.api.put_archive(container, "/", archive_of([program]))

    return filled_once(engine, supervisor_name(architecture), fill)
