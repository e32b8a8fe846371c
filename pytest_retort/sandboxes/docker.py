"""A fresh container for each box, through the docker SDK."""

from __future__ import annotations

import io
import os
import socket
import sys
import tarfile
import tempfile
import threading
import uuid
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.containers.cleanup import cleanup_after_death
from pytest_retort.sandboxes.containers.engine import (
    BOX_LABEL,
    RUN_LABEL,
    connect,
    engine_errors,
    ready_image,
    remove_containers,
)
from pytest_retort.sandboxes.containers.plan import OURS, ContainerPlan, mounted_python, plan_for
from pytest_retort.sandboxes.host.box import ANSWER_SECONDS, has_started
from pytest_retort.sandboxes.host.environment import prepare_folders
from pytest_retort.sandboxes.host.relay import RelayedBox
from pytest_retort.sandboxes.host.view import FileView, user_database
from pytest_retort.sandboxes.protocol import Box, BoxSpec, Sandbox
from pytest_retort.values.cell import SandboxSettings

if TYPE_CHECKING:
    from docker import APIClient

# Each limit, and what `docker info` calls the engine's ability to enforce it.
LIMITS = {"memory_mb": "MemoryLimit", "cpus": "CpuCfsQuota", "processes": "PidsLimit"}

CONTROL = OURS / "control"


class Docker(Sandbox):
    name = "docker"

    def problem(self, settings: SandboxSettings) -> str | None:
        if sys.platform != "linux":
            return "It needs Linux: a Unix socket cannot be mounted into Docker's virtual machine."
        try:
            with connect() as api, engine_errors("describe itself"):
                engine, is_local = api.info(), api.base_url == "http+docker://localhost"
        except BenchError as error:
            return f"{error}. Start the engine, or set DOCKER_HOST to its socket."
        if not is_local:
            return "It needs an engine on this machine: set DOCKER_HOST to a unix:// address."
        for limit, ability in LIMITS.items():
            if getattr(settings, limit) and not engine.get(ability):
                return f"This engine cannot enforce {limit}. Set no such limit."
        return None

    def open(self, spec: BoxSpec) -> Box:
        prepare_folders(spec)
        with ExitStack() as unless_opened:
            resources = unless_opened.enter_context(ExitStack())
            api = resources.enter_context(connect())
            image = ready_image(api, spec.settings)
            plan = plan_for(spec, image["Config"].get("Env") or ())
            with engine_errors("start a container"):
                control = _start_container(api, image["Id"], spec, plan, resources)
            box = RelayedBox(control, resources, cwd=spec.cwd, env=plan.env, aliases=plan.aliases)
            for port in plan.ports:
                box.expose(port)
            unless_opened.pop_all()
        return box


def _start_container(
    api: APIClient, image: str, spec: BoxSpec, plan: ContainerPlan, resources: ExitStack
) -> socket.socket:
    """The control socket of a new container, which `resources` removes."""
    # Not under TMPDIR, which may be too long for a socket's address.
    folder = Path(resources.enter_context(tempfile.TemporaryDirectory(".retort", dir="/tmp")))
    resources.enter_context(cleanup_after_death(spec.run_id, folder))
    labels = {RUN_LABEL: spec.run_id, BOX_LABEL: uuid.uuid4().hex}
    resources.callback(_remove, api, labels)

    # To a rootless engine, root inside is the user outside.
    rootless = "name=rootless" in (api.info().get("SecurityOptions") or ())
    uid, gid = (0, 0) if rootless else (os.getuid(), os.getgid())
    (folder / "passwd").write_text(user_database(spec.home, uid, gid))
    ours = {CONTROL: folder / "control", Path("/etc/passwd"): folder / "passwd"}

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder / "control"))
        listener.listen()
        container = api.create_container(
            image,
            entrypoint=[*mounted_python().command, str(CONTROL)],
            user=f"{uid}:{gid}",
            working_dir="/",
            labels=labels,
            healthcheck={"test": ["NONE"]},
            use_config_proxy=False,
            host_config=_host_config(api, spec, plan.view, plan.files | ours),
        )["Id"]
        if plan.view.links:
            api.put_archive(container, "/", _archive_of(plan.view.links))
        return resources.enter_context(_start(api, container, listener))


def _remove(api: APIClient, labels: Mapping[str, str]) -> None:
    with engine_errors("remove a container"):
        remove_containers(api, *(f"{name}={value}" for name, value in labels.items()))


def _host_config(api: APIClient, spec: BoxSpec, view: FileView, files: Mapping[Path, Path]) -> Any:
    from docker.types import Mount

    def bind(inside: Path, here: Path | str, *, writable: bool = False) -> Mount:
        return Mount(str(inside), str(here), type="bind", read_only=not writable)

    python = mounted_python()
    mounts = [bind(inside, here) for inside, here in {**python.files, **files}.items()]
    emptied = list(python.emptied)
    for path, access in view.layers.items():
        if access != "hide":
            mounts.append(bind(path, path, writable=access == "write"))
        elif view.access(path.parent) == "hide":
            continue  # no mount shows it
        elif path.is_dir():
            emptied.append(path)
        else:
            mounts.append(bind(path, os.devnull))
    limits = spec.settings
    memory = limits.memory_mb and limits.memory_mb * 1024 * 1024
    return api.create_host_config(
        mounts=mounts,
        tmpfs={str(path): "mode=0555,size=1m" for path in emptied},
        auto_remove=True,
        init=False,
        cap_drop=["ALL"],
        security_opt=["no-new-privileges", "label=disable"],
        userns_mode="host",
        shm_size="1g",
        mem_limit=memory,
        memswap_limit=memory,
        nano_cpus=round(limits.cpus * 1e9) if limits.cpus else None,
        pids_limit=limits.processes,
    )


def _archive_of(links: Mapping[Path, Path]) -> bytes:
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for link, target in links.items():
            entry = tarfile.TarInfo(str(link.relative_to("/")))
            entry.type, entry.linkname = tarfile.SYMTYPE, str(target)
            archive.addfile(entry)
    return data.getvalue()


def _start(api: APIClient, container: str, listener: socket.socket) -> socket.socket:
    printed: list[bytes] = []

    def watch() -> None:
        """If the container ends, a silent connection of our own ends the wait for it."""
        with suppress(OSError, ValueError), socket.socket(socket.AF_UNIX) as silent:
            printed.extend(output)
            silent.connect(listener.getsockname())

    with closing(api.attach(container, stream=True)) as output:
        api.start(container)
        threading.Thread(target=watch, daemon=True).start()
        listener.settimeout(ANSWER_SECONDS)
        with suppress(OSError):
            control, _ = listener.accept()
            if has_started(control):
                return control
            control.close()
    raise BenchError(
        "The container did not answer. The engine must run on this machine, not in a virtual one. "
        + b"".join(printed).decode(errors="replace").strip()
    )


def pytest_retort_sandboxes() -> list[Sandbox]:
    return [Docker()]
