"""A task's own container, which shares nothing with this machine and outlives its boxes."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.containers import launch
from pytest_retort.sandboxes.containers.box import ContainerBox, secret_folders, secret_mounts
from pytest_retort.sandboxes.containers.copy_out import copy_out
from pytest_retort.sandboxes.containers.engine import KEPT_LABEL, RUN_LABEL, Engine, engine_errors
from pytest_retort.sandboxes.containers.files import Copy, Files, copies_of
from pytest_retort.sandboxes.containers.images import described
from pytest_retort.sandboxes.containers.link import Link
from pytest_retort.sandboxes.containers.plan import contents_for, inherited
from pytest_retort.sandboxes.containers.process import ROOT
from pytest_retort.sandboxes.host.environment import SETTINGS_FILES, prepare_folders
from pytest_retort.sandboxes.protocol import Box, BoxSpec
from pytest_retort.sandboxes.task_container import Change, Image, TaskContainer

CHANGES: tuple[Change, ...] = ("changed", "added", "deleted")  # by the engine's number


class TaskBox(ContainerBox):
    leaves_rest = True

    def sync(self, *paths: Path) -> None:
        super().sync(*(path for path in paths if path.parent != self._spec.root))
        with suppress(BenchError):  # such as the exit note
            self._mirror.fetch([path for path in paths if path.parent == self._spec.root])

    def seconds_since_change(self, folder: Path) -> float | None:
        with suppress(BenchError):
            return self._files.seconds_since_change(PurePosixPath(folder))
        return None

    def close(self) -> None:
        """What was removed here, such as an agent's settings, goes there too."""
        was_open = not self._closed
        super().close()
        with suppress(BenchError):
            if was_open:
                self._mirror.send([self._spec.home], self._user)
                self._mirror.withdraw(self._secrets, self._user)


class KeptContainer(TaskContainer):
    def __init__(self, engine: Engine, id: str, image: Image, ours: Iterable[str]) -> None:
        self._engine, self._id, self._image = engine, id, image
        self._ours = [PurePosixPath(path) for path in ours]
        self._lock = threading.Lock()
        self._link: Link | None = None

    @classmethod
    def create(cls, engine: Engine, spec: BoxSpec, image: Image) -> KeptContainer:
        contents = contents_for(engine, image, spec, ROOT)
        places = [launch.OURS, spec.root, *contents.places, *secret_folders(spec)]
        ours = [str(place) for place in places]
        id = launch.create(
            engine,
            image,
            labels={RUN_LABEL: spec.run_id, KEPT_LABEL: json.dumps(ours)},
            mounts=contents.mounts,
            tmpfs=secret_mounts(spec),
            **launch.limits_of(engine, spec),
        )
        container = cls(engine, id, image, ours)
        try:
            files = container.files
            if contents.copies:
                files.write(contents.copies, ROOT)
        except BaseException:
            engine.remove_container(id)
            raise
        return container

    @classmethod
    def find(cls, engine: Engine, run_id: str) -> KeptContainer | None:
        labels = [f"{RUN_LABEL}={run_id}", KEPT_LABEL]
        with engine_errors("find a container"):
            for found in engine.api.containers(all=True, filters={"label": labels}):
                if found["State"] == "running":  # its owner has only just died
                    engine.api.stop(found["Id"], timeout=launch.ENDING_SECONDS)
                image, ours = described(engine, found["ImageID"]), found["Labels"][KEPT_LABEL]
                container = cls(engine, found["Id"], image, json.loads(ours))
                container.running_link()
                return container
        return None

    def running_link(self) -> Link:
        with self._lock:
            if self._link is None:
                self._link = launch.start(self._engine, self._id)
            return self._link

    @property
    def files(self) -> Files:
        return Files(self.running_link())

    def open(self, spec: BoxSpec, *, user: str | None = None) -> Box:
        prepare_folders(replace(spec, cwd=spec.tmp))
        who = self.files.user(user or self._image.user or "root")
        self.files.make_folder(PurePosixPath(spec.cwd))
        self.files.write([Copy(PurePosixPath(spec.root), spec.root)], who)
        env, path = inherited(self._image)
        env = {"HOME": who.home, **env, **_settings_files(spec.home)}
        env["PATH"] = ":".join(map(str, (*spec.path, *path)))
        copied = spec.home, spec.tmp
        return TaskBox(self.running_link(), spec, env=env | dict(spec.env), user=who, copied=copied)

    def copy_in(self, source: Path, target: PurePosixPath) -> None:
        if not source.is_dir():
            raise BenchError(f"{source} is no folder, so it cannot be copied into the container.")
        self.files.make_folder(target)
        self.files.write(copies_of(source.resolve(), target)[1:], ROOT)

    def copy_out(
        self,
        source: PurePosixPath,
        target: Path,
        *,
        only: Sequence[PurePosixPath] | None = None,
        max_file_bytes: int,
        max_bytes: int,
    ) -> dict[str, str]:
        return copy_out(
            self.files,
            source,
            target,
            only=only,
            max_file_bytes=max_file_bytes,
            max_bytes=max_bytes,
        )

    def changes(self) -> Mapping[PurePosixPath, Change]:
        with engine_errors("list a container's changes"):
            found = self._engine.api.diff(self._id) or ()
        changes = {PurePosixPath(each["Path"]): CHANGES[each["Kind"]] for each in found}
        return without(changes, self._ours)

    def stop(self) -> None:
        with self._lock:
            link, self._link = self._link, None
            if link:
                link.hang_up()
                link.gone.wait(launch.ENDING_SECONDS)
                with engine_errors("stop a container"):
                    self._engine.api.stop(self._id, timeout=launch.ENDING_SECONDS)


def without(
    changes: Mapping[PurePosixPath, Change], ours: Sequence[PurePosixPath]
) -> dict[PurePosixPath, Change]:
    """Nor the folders that have changed only by leading to one of `ours`."""
    tops, on_the_way = set(ours), {folder for path in ours for folder in path.parents}
    theirs = {path for path in changes if tops.isdisjoint((path, *path.parents))} - on_the_way
    theirs |= {folder for path in theirs for folder in path.parents}
    return {path: change for path, change in changes.items() if path in theirs}


def _settings_files(home: Path) -> dict[str, str]:
    """HOME is the image's own, so the copies of the user's index settings are named."""
    named = ((variable, home / place) for place, variable in SETTINGS_FILES.items() if variable)
    return {variable: str(file) for variable, file in named if file.is_file()}
