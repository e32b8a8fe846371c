"""The Docker engine: the connection, its errors, its images, and the removal of containers."""

from __future__ import annotations

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_retort.digests import digest
from pytest_retort.errors import BenchError
from pytest_retort.values.cell import SandboxSettings

if TYPE_CHECKING:
    from docker import APIClient

RUN_LABEL = "pytest-retort.run"
BOX_LABEL = "pytest-retort.box"
REQUEST_SECONDS = 120

DOCKERFILE = Path(__file__).with_name("Dockerfile")
DEFAULT_BASE = "golang:1-trixie"
LOG_TAIL = 1500


@contextmanager
def engine_errors(doing: str) -> Iterator[None]:
    from docker.errors import APIError, DockerException

    try:
        yield
    except APIError as error:
        raise BenchError(f"Docker could not {doing}: {error.explanation or error}") from error
    except (DockerException, OSError) as error:  # those of `requests` are OSErrors
        raise BenchError(f"Docker could not {doing}: {error}") from error


def connect() -> APIClient:
    import docker

    with engine_errors("be reached"):
        return docker.from_env(timeout=REQUEST_SECONDS).api


def remove_containers(api: APIClient, *labels: str) -> None:
    """Remove those that carry all these `name=value` labels, and wait until they are gone."""
    from docker.errors import APIError, NotFound

    for container in api.containers(all=True, quiet=True, filters={"label": list(labels)}):
        try:
            api.remove_container(container["Id"], force=True, v=True)
        except NotFound:
            pass
        except APIError as error:
            if error.status_code != 409:  # the engine is already removing it
                raise
            with suppress(NotFound):
                api.wait(container["Id"], condition="removed", timeout=REQUEST_SECONDS)


def ready_image(api: APIClient, settings: SandboxSettings) -> dict[str, Any]:
    """The engine's description of the image."""
    from docker.errors import NotFound
    from filelock import FileLock

    base = settings.base_image or DEFAULT_BASE
    name = settings.image or f"pytest-retort:{digest(DOCKERFILE.read_text(), base)}"
    lock = Path(tempfile.gettempdir(), f"retort-{os.getuid()}-image-{digest(name)}.lock")
    with engine_errors(f"get the image {name}"), FileLock(lock):
        with suppress(NotFound):
            return _described(api, name)
        if settings.image:
            _pull(api, name)
        else:
            _build(api, name, base)
        return _described(api, name)


def _described(api: APIClient, name: str) -> dict[str, Any]:
    return dict(api.inspect_image(name))  # type: ignore[no-untyped-call]


def _pull(api: APIClient, name: str) -> None:
    for event in api.pull(name, stream=True, decode=True):
        if "error" in event:
            raise BenchError(f"Docker could not pull {name}: {event['error']}")


def _build(api: APIClient, name: str, base: str) -> None:
    proxies = {key: value for key, value in os.environ.items() if key.lower().endswith("_proxy")}
    log = ""
    for event in api.build(
        fileobj=io.BytesIO(DOCKERFILE.read_bytes()),
        tag=name,
        buildargs={"BASE_IMAGE": base, **proxies},
        rm=True,
        forcerm=True,
        decode=True,
    ):
        log += event.get("stream", "")
        if "error" in event:
            raise BenchError(
                f"Docker could not build an image from {base}: {event['error']}\n"
                f"{log[-LOG_TAIL:]}\nUse a base_image with apt-get, or name an image of your own."
            )
