"""A fresh container around a workspace, whose folder is all that it shares with this machine."""

from __future__ import annotations

import os
import uuid
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from pytest_retort.errors import BenchError, without_logins
from pytest_retort.sandboxes.containers import launch
from pytest_retort.sandboxes.containers.box import ContainerBox, secret_mounts
from pytest_retort.sandboxes.containers.cleanup import cleanup_after_death
from pytest_retort.sandboxes.containers.engine import BOX_LABEL, RUN_LABEL, Engine, engine_errors
from pytest_retort.sandboxes.containers.folder_volumes import FolderVolume
from pytest_retort.sandboxes.containers.images import image_for_boxes
from pytest_retort.sandboxes.containers.plan import contents_for, inherited
from pytest_retort.sandboxes.containers.process import ROOT, User
from pytest_retort.sandboxes.host.environment import box_environment, prepare_folders
from pytest_retort.sandboxes.host.view import usable_mounts, user_database
from pytest_retort.sandboxes.protocol import BoxSpec, Completed

NOT_SHARED = ("bind source path does not exist", "is not shared from the host")


class WorkspaceBox(ContainerBox):
    written: Sequence[FolderVolume] = ()

    def run(
        self,
        args: Sequence[str],
        *,
        input: str | bytes | None = None,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float = 600,
    ) -> Completed:
        """What a program writes to a writable mount comes back if the program was told of it.

        Such programs take turns. The others, such as a task's long set-up, hold nobody up.
        """
        told = " ".join(map(str, [*args, cwd, *self._env.values(), *(env or {}).values()]))
        with ExitStack() as stack:
            for volume in self.written:
                if any(name in told for name in self._names_of(volume)):
                    stack.enter_context(volume.written(self._files))
                else:
                    volume.catch_up(self._files)
            return super().run(args, input=input, cwd=cwd, env=env, timeout=timeout)

    def _names_of(self, volume: FolderVolume) -> list[str]:
        return [str(m.path) for m in self._spec.mounts if m.path.resolve() == volume.source]


def open_box(engine: Engine, spec: BoxSpec) -> WorkspaceBox:
    if engine.is_remote:
        raise BenchError(
            f"This task works in a folder of this machine, which the Docker engine at "
            f"{without_logins(engine.address)} cannot see. Use an engine on this machine, or run "
            "pytest on that one with --tx ssh. Only container tasks run on a remote engine."
        )
    prepare_folders(spec)
    image = image_for_boxes(engine, spec.settings)
    # To a rootless engine, root inside is the user outside.
    user = ROOT if engine.is_rootless else User(os.getuid(), os.getgid())
    contents = contents_for(engine, image, spec, user)
    with ExitStack() as resources:
        resources.enter_context(cleanup_after_death(spec.run_id))
        try:
            container = launch.create(
                engine,
                image,
                labels={RUN_LABEL: spec.run_id, BOX_LABEL: uuid.uuid4().hex},
                mounts=[*contents.mounts, *_shared(spec)],
                user=f"{user.uid}:{user.gid}",
                tmpfs=secret_mounts(spec),
                auto_remove=True,
                cap_drop=["ALL"],
                security_opt=["no-new-privileges", "label=disable"],
                userns_mode="host",
                **launch.limits_of(engine, spec),
            )
            resources.callback(engine.remove_container, container)
            users = {"etc/passwd": user_database(spec.home, user.uid, user.gid)}
            with engine_errors("put files into a container"):
                engine.api.put_archive(container, "/", launch.archive_of(contents.copies, users))
            link = launch.start(engine, container)
        except BenchError as error:
            if any(words in str(error) for words in NOT_SHARED):
                raise BenchError(
                    f"The Docker engine cannot see {spec.root.parent}. Share that folder with it, "
                    "or set `workspace_root` in the matrix to one that is shared."
                ) from error
            raise
        box = WorkspaceBox(link, spec, env=box_environment(spec, *inherited(image)), user=user)
        box.written = contents.written
        box.resources.push(resources.pop_all())
    return box


def _shared(spec: BoxSpec) -> list[dict[str, Any]]:
    from docker.types import Mount

    root = spec.root.resolve()
    writable = {root: True}
    for mount in usable_mounts(spec):
        with suppress(ValueError):
            writable.setdefault(root / mount.path.relative_to(spec.root), mount.mode == "write")
    return [Mount(str(at), str(at), type="bind", read_only=not may) for at, may in writable.items()]
