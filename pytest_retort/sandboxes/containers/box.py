"""A way into a running container."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.containers.files import Files
from pytest_retort.sandboxes.containers.link import Link
from pytest_retort.sandboxes.containers.mirror import Mirror
from pytest_retort.sandboxes.containers.plan import aliases_of, loopback_ports
from pytest_retort.sandboxes.containers.ports import Ports
from pytest_retort.sandboxes.containers.process import ContainerProcess, User
from pytest_retort.sandboxes.host.box import CLOSING_GRACE
from pytest_retort.sandboxes.protocol import Box, BoxSpec, Process, SecretMount


class ContainerBox(Box):
    leaves_rest = False  # what an ended program left running stays

    def __init__(
        self,
        link: Link,
        spec: BoxSpec,
        *,
        env: Mapping[str, str],
        user: User,
        copied: Sequence[Path] = (),
    ) -> None:
        """`copied` are folders of which the container has only a copy, beside the secret ones."""
        self.resources = ExitStack()  # closed last
        self._link, self._spec, self._env, self._user = link, spec, env, user
        self._files, self._ports = Files(link), Ports(link)
        self._mirror = Mirror(self._files)
        self._secrets = secret_folders(spec)
        self._copied = [*copied, *self._secrets]
        self._aliases = aliases_of(spec)
        self._lock = threading.Lock()
        self._processes: list[ContainerProcess] = []
        self._closed = False
        for port in loopback_ports(spec):
            self.expose(port)

    def start(
        self, args: Sequence[str], *, cwd: Path | None = None, env: Mapping[str, str] | None = None
    ) -> Process:
        folder = self._spec.cwd / (cwd or "")
        with self._lock:
            if self._closed:
                raise BenchError("The sandbox is closed.")
            self._mirror.send(self._copied, self._user)
            process = ContainerProcess(
                self._link,
                [self._aliases.get(str(args[0]), args[0]), *args[1:]],
                cwd=folder,
                env={**self._env, "PWD": str(folder), **(env or {})},
                user=self._user,
                leaves_rest=self.leaves_rest,
            )
            self._processes = [each for each in self._processes if not each.gone.is_set()]
            self._processes.append(process)
        return process

    def which(self, program: str) -> str | None:
        return self._files.which(program, self._env["PATH"])

    def reach(self, port: int) -> int:
        return self._ports.reach(port)

    def expose(self, port: int) -> None:
        self._ports.expose(port)

    def sync(self, *paths: Path) -> None:
        """A failure, as at the limit on processes, is left to the next call."""
        if copied := [path for path in paths if any(map(path.is_relative_to, self._copied))]:
            with suppress(BenchError):
                self._mirror.fetch(copied)
                self._mirror.send(copied, self._user)

    def close(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._closed = True
        with self.resources:
            for process in self._processes:
                process.ask_to_stop(CLOSING_GRACE)
            for process in self._processes:
                process.gone.wait(CLOSING_GRACE + 3)
            self._ports.close()


def secret_folders(spec: BoxSpec) -> list[Path]:
    return [mount.path for mount in spec.mounts if isinstance(mount, SecretMount)]


def secret_mounts(spec: BoxSpec) -> dict[str, str]:
    """In memory, so that a stopped container keeps none."""
    return {str(folder): "mode=1777,size=16m" for folder in secret_folders(spec)}
