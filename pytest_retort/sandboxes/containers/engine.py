"""The Docker engine: the connection, its errors, our labels, and the removal of containers."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from pytest_retort.digests import digest
from pytest_retort.errors import BenchError, without_logins
from pytest_retort.sandboxes.containers.ssh import SshTunnel
from pytest_retort.task.git_store import cache_root

if TYPE_CHECKING:
    from docker import APIClient

MADE_LABEL = "pytest-retort.made"  # on every image, volume and container of ours: what it is
RUN_LABEL = "pytest-retort.run"
BOX_LABEL = "pytest-retort.box"  # a container that goes when its box closes
KEPT_LABEL = "pytest-retort.kept"  # a task's container, which may hold paid work
REQUEST_SECONDS = 120
LOOPBACK = ("localhost", "127.0.0.1", "::1")

_engines: dict[str, Engine] = {}
_connecting = threading.Lock()


@dataclass(frozen=True)
class Engine:
    api: APIClient
    address: str
    facts: Mapping[str, Any]  # as `docker info` gives them
    new_client: Callable[[], APIClient]

    @property
    def is_remote(self) -> bool:
        parts = urlsplit(self.address)
        return parts.scheme == "ssh" or (parts.scheme != "unix" and parts.hostname not in LOOPBACK)

    @property
    def is_rootless(self) -> bool:
        return "name=rootless" in (self.facts.get("SecurityOptions") or ())

    def remove_containers(self, *labels: str) -> None:
        """Those that carry all these labels, each `name` or `name=value`."""
        with engine_errors("list its containers"):
            found = self.api.containers(all=True, quiet=True, filters={"label": list(labels)})
        for container in found:
            self.remove_container(container["Id"])

    def remove_container(self, container: str) -> None:
        """Returns when it is gone."""
        from docker.errors import APIError, NotFound

        with engine_errors("remove a container"), suppress(NotFound):
            try:
                self.api.remove_container(container, force=True, v=True)
            except APIError as error:
                if error.status_code != 409:  # the engine is already removing it
                    raise
                self.api.wait(container, condition="removed", timeout=REQUEST_SECONDS)


@contextmanager
def engine_errors(doing: str) -> Iterator[None]:
    from docker.errors import APIError, DockerException

    try:
        yield
    except APIError as error:
        raise BenchError(f"Docker could not {doing}: {error.explanation or error}") from error
    except (DockerException, OSError) as error:  # those of `requests` are OSErrors
        raise BenchError(f"Docker could not {doing}: {error}") from error


def connect() -> Engine:
    """The one that the `docker` command would use. A process connects to each only once."""
    from docker.context import ContextAPI
    from docker.utils import kwargs_from_env

    with engine_errors("be reached"), _connecting:
        found: dict[str, Any] = dict(kwargs_from_env())
        if "base_url" not in found:
            found = {**ContextAPI.kwargs_from_context(environment=os.environ), **found}
        if "base_url" not in found:
            name = os.environ.get("DOCKER_CONTEXT") or "that `docker context show` names"
            raise BenchError(f"Docker has no context {name}")
        address = str(found.pop("base_url")).replace("http+unix://", "unix://")
        if address not in _engines:
            _engines[address] = _connected(address, found)
        return _engines[address]


def _connected(address: str, options: Mapping[str, Any]) -> Engine:
    from docker import APIClient
    from docker.errors import DockerException

    tunnel = SshTunnel(address) if address.startswith("ssh://") else None
    url = tunnel.address if tunnel else address
    new_client = partial(APIClient, url, timeout=REQUEST_SECONDS, **options)
    try:
        api = new_client()
    except DockerException as error:
        why = tunnel.complaint if tunnel else _first_cause(error)
        raise BenchError(
            f"Docker could not be reached at {without_logins(address)}: {why}"
        ) from error
    return Engine(api, address, api.info(), new_client)


def _first_cause(error: BaseException) -> str:
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    return getattr(error, "strerror", None) or str(error)


def one_at_a_time(*what: object) -> AbstractContextManager[object]:
    """Among all processes and threads of this user."""
    from filelock import FileLock

    return FileLock(cache_root() / "docker" / "locks" / digest(*what))
