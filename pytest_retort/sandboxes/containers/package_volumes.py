"""A package in a volume: installed once for each version and platform."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import Literal

from pytest_retort.digests import digest
from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.containers.engine import Engine, engine_errors, one_at_a_time
from pytest_retort.sandboxes.containers.files import copies_of
from pytest_retort.sandboxes.containers.launch import helper, unstarted
from pytest_retort.sandboxes.containers.process import ROOT
from pytest_retort.sandboxes.containers.volumes import filled_once
from pytest_retort.sandboxes.packages import Package, Platform
from pytest_retort.sandboxes.task_container import Image
from pytest_retort.task.git_store import cache_root
from pytest_retort.trees import temporary_folder

MACHINES: dict[str, Literal["x86_64", "aarch64"]] = {"amd64": "x86_64", "arm64": "aarch64"}
GLIBC_LOADERS = {"x86_64": "/lib64/ld-linux-x86-64.so.2", "aarch64": "/lib/ld-linux-aarch64.so.1"}


def package_volume(engine: Engine, image: Image, package: Package) -> str:
    platform, place = platform_of(engine, image), PurePosixPath(package.folder)

    def fill(volume: str) -> None:
        with temporary_folder() as temporary:
            folder = temporary.resolve()
            _write_starter(package, folder, package.install(package.version, platform, folder))
            with helper(engine, image, volume, place) as files:
                files.write(copies_of(folder, place, read_only=True), ROOT)

    return filled_once(engine, f"{package.folder.name}-{platform.machine}-{platform.libc}", fill)


def platform_of(engine: Engine, image: Image) -> Platform:
    if image.architecture not in MACHINES:
        raise BenchError(f"No agent is made for the image's processor, {image.architecture}.")
    machine = MACHINES[image.architecture]
    note = cache_root() / "docker" / f"libc-{digest(image.id)}"
    with one_at_a_time(note.name):
        if not note.exists():
            with engine_errors("look into an image"), unstarted(engine, image) as container:
                has_glibc = _has(engine, container, GLIBC_LOADERS[machine])
                is_musl = not has_glibc or _has(engine, container, "/etc/alpine-release")
            note.write_text("musl" if is_musl else "gnu")
        return Platform(machine, "musl" if note.read_text() == "musl" else "gnu")


def _has(engine: Engine, container: str, path: str) -> bool:
    from docker.errors import NotFound

    try:
        with closing(engine.api.get_archive(container, path)[0]) as pieces:
            return any(list(pieces))
    except NotFound:
        return False


def _write_starter(package: Package, folder: Path, command: Sequence[Path]) -> None:
    for file in command:
        if not file.is_file():
            raise BenchError(f"The package of {package.name} {package.version} has no {file.name}.")
    command[0].chmod(0o755)
    starter = folder / package.program.relative_to(package.folder)
    starter.parent.mkdir()
    if len(command) == 1:
        starter.symlink_to(os.path.relpath(command[0], starter.parent))
        return
    words = [str(package.folder / file.relative_to(folder)) for file in command]
    starter.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
    starter.chmod(0o755)
