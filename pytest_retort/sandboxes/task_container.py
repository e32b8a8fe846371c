"""What a sandbox offers to a task that brings its own image, and shares no folder with us."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from pytest_retort.sandboxes.protocol import Box, BoxSpec
from pytest_retort.values.container import ImageSource

Change = Literal["added", "changed", "deleted"]


@dataclass(frozen=True, kw_only=True)
class Image:
    """One that the engine has."""

    id: str
    workdir: str = "/"
    user: str | None = None
    entrypoint: tuple[str, ...] = ()  # a container does not start it by itself
    env: tuple[str, ...] = ()  # each as NAME=value
    architecture: str = "amd64"

    @property
    def variables(self) -> dict[str, str]:
        return {name: value for name, _, value in (entry.partition("=") for entry in self.env)}


class TaskContainer(ABC):
    """One container, for a whole launch. If we die it stops, and keeps its files."""

    @abstractmethod
    def open(self, spec: BoxSpec, *, user: str | None = None) -> Box:
        """A way in, as `user` or else the image's, in `spec.cwd`, with the image's PATH and HOME.

        What an ended program left running stays, also when the box is closed: a server may be part
        of the answer. `Process.stop` on one that still runs ends it with its process group.
        What we write under `spec.home` and `spec.tmp` is there, at the same path, for the next
        program that starts.
        """

    @abstractmethod
    def copy_in(self, source: Path, target: PurePosixPath) -> None:
        """The contents of a folder, owned by root, with their modes. `target` is made."""

    @abstractmethod
    def copy_out(
        self,
        source: PurePosixPath,
        target: Path,
        *,
        only: Sequence[PurePosixPath] | None = None,
        max_file_bytes: int,
        max_bytes: int,
    ) -> dict[str, str]:
        """The contents of a folder, or `only` these paths in it. Returns what was left, and why.

        Nothing lands outside `target`, and no link is followed: one that stays inside is copied.
        A folder among `only` comes without its contents. A missing `source` copies nothing.
        """

    @abstractmethod
    def changes(self) -> Mapping[PurePosixPath, Change]:
        """How its files and folders differ from the image's, without our own."""

    @abstractmethod
    def stop(self) -> None:
        """End all that runs in it. Its files stay, and any further use starts it again."""


class RunsContainers(ABC):
    """A sandbox that can run such tasks."""

    @abstractmethod
    def ready_image(self, source: ImageSource) -> Image:
        """Pulled or built, once, however many ask at a time. Raises BenchError with the cause."""

    @abstractmethod
    def create_container(self, spec: BoxSpec, image: Image) -> TaskContainer:
        """A running one, labelled with `spec.run_id`. Its limits, mounts and route are fixed."""

    @abstractmethod
    def kept_container(self, run_id: str) -> TaskContainer | None:
        """That run's stopped container, started again. None if the engine has none."""

    @abstractmethod
    def remove_container(self, run_id: str) -> None: ...
