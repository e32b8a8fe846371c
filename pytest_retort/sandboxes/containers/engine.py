"""The Docker engine: the connection, its errors, and the removal of containers by label."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from pytest_retort.errors import BenchError

if TYPE_CHECKING:
    from docker import APIClient

RUN_LABEL = "pytest-retort.run"
BOX_LABEL = "pytest-retort.box"
REQUEST_SECONDS = 120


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
