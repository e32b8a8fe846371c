"""Images: each is pulled or built once, however many ask at a time."""

from __future__ import annotations

import io
import os
import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from pytest_retort.digests import digest, file_digest
from pytest_retort.errors import BenchError, without_logins
from pytest_retort.sandboxes.containers.engine import (
    MADE_LABEL,
    Engine,
    engine_errors,
    one_at_a_time,
)
from pytest_retort.sandboxes.task_container import Image
from pytest_retort.values.cell import SandboxSettings
from pytest_retort.values.container import ImageSource

DOCKERFILE = Path(__file__).with_name("Dockerfile")
DEFAULT_BASE = "golang:1-trixie"
DEFAULT_BUILD_SECONDS = 3600
REPOSITORY = "pytest-retort"
LOG_TAIL = 1500


def image_for_boxes(engine: Engine, settings: SandboxSettings) -> Image:
    if settings.image:
        return image_of(engine, ImageSource(name=settings.image))
    base, recipe = settings.base_image or DEFAULT_BASE, DOCKERFILE.read_bytes()
    name = f"{REPOSITORY}:{digest(recipe.decode(), base)}"

    def build() -> None:
        options = {"fileobj": io.BytesIO(recipe), "buildargs": {"BASE_IMAGE": base}}
        if failure := _build(engine, name, DEFAULT_BUILD_SECONDS, **options):
            raise BenchError(
                f"Docker could not build an image from {base}: {failure}\n"
                "Use a base_image with apt-get, or name an image of your own."
            )

    return _made_once(engine, name, build)


def image_of(engine: Engine, source: ImageSource) -> Image:
    if name := source.name:
        return _made_once(engine, name, lambda: _pull(engine, name))
    folder = source.folder
    if folder is None or not (folder / "Dockerfile").is_file():
        raise BenchError(f"There is no Dockerfile in {folder}, and no image is named.")
    with engine_errors(f"read {folder}"):
        files = _context_files(folder)
        tag = f"{REPOSITORY}:{digest([_fingerprint(folder, file) for file in files])}"

    def build() -> None:
        from docker.utils import create_archive

        context: Any = create_archive(str(folder), files)
        with context:
            seconds = source.build_timeout_seconds
            if failure := _build(engine, tag, seconds, fileobj=context, custom_context=True):
                raise BenchError(f"Docker could not build {folder / 'Dockerfile'}: {failure}")

    return _made_once(engine, tag, build)


def described(engine: Engine, name: str) -> Image:
    found: Mapping[str, Any] = engine.api.inspect_image(name)  # type: ignore[no-untyped-call]
    config = found.get("Config") or {}
    return Image(
        id=found["Id"],
        workdir=config.get("WorkingDir") or "/",
        user=config.get("User") or None,
        entrypoint=tuple(config.get("Entrypoint") or ()),
        env=tuple(config.get("Env") or ()),
        architecture=found.get("Architecture") or "amd64",
    )


def _made_once(engine: Engine, name: str, make: Callable[[], None]) -> Image:
    from docker.errors import NotFound

    with engine_errors(f"get the image {name}"), one_at_a_time(engine.address, "image", name):
        with suppress(NotFound):
            return described(engine, name)
        make()
        return described(engine, name)


def _context_files(folder: Path) -> list[str]:
    from docker.utils import exclude_paths

    ignore = folder / ".dockerignore"
    text = ignore.read_text(encoding="utf-8-sig", errors="replace") if ignore.is_file() else ""
    lines = [line.strip() for line in text.splitlines()]
    return sorted(exclude_paths(str(folder), [line for line in lines if line[:1] not in "#"]))


def _fingerprint(folder: Path, name: str) -> tuple[str, int, str]:
    path = folder / name
    has_content = path.is_symlink() or path.is_file()
    return name, path.lstat().st_mode, file_digest(path) if has_content else ""


def _pull(engine: Engine, name: str) -> None:
    from docker.errors import APIError

    def failure(platform: str | None) -> str | None:
        try:
            events = engine.api.pull(name, stream=True, decode=True, platform=platform)
            return next((str(event["error"]) for event in events if "error" in event), None)
        except APIError as error:
            return str(error.explanation or error)

    why = failure(None)
    if why and "no matching manifest" in why:  # most suites publish for x86-64 alone
        why = failure("linux/amd64")
    if why:
        raise BenchError(f"Docker could not pull {name}: {why}")


def _build(engine: Engine, name: str, seconds: float, **options: Any) -> str | None:
    """Why it failed, with the end of its log."""
    from docker.errors import APIError
    from urllib3.exceptions import HTTPError

    proxies = {key: value for key, value in os.environ.items() if key.lower().endswith("_proxy")}
    options["buildargs"] = proxies | options.get("buildargs", {})
    responses: list[Any] = []
    late, log = threading.Event(), ""

    def hang_up() -> None:
        """The engine gives up a build when its client does."""
        late.set()
        for response in responses:
            with suppress(OSError, ValueError):
                connection = socket.socket(fileno=os.dup(response.raw.fileno()))
                with connection:
                    connection.shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(seconds, hang_up)
    with closing(engine.new_client()) as api:
        api.hooks["response"].append(lambda response, **_: responses.append(response))
        timer.start()
        try:
            labels = {MADE_LABEL: "image"}
            for event in api.build(
                tag=name, labels=labels, rm=True, forcerm=True, decode=True, **options
            ):
                log = (log + event.get("stream", ""))[-LOG_TAIL:]
                if "error" in event:
                    return without_logins(f"{event['error']}\n{log}".strip())
                if late.is_set():
                    break
        except APIError as error:
            return str(error.explanation or error)
        except (HTTPError, OSError) as error:
            if not late.is_set():
                return str(error)
        finally:
            timer.cancel()
    return f"it took more than {seconds:g} s\n{log}".strip() if late.is_set() else None
