"""What a container gets from this machine, all of it through the engine's API."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from pytest_retort.sandboxes.containers.engine import Engine
from pytest_retort.sandboxes.containers.files import Copy, copies_of, tree
from pytest_retort.sandboxes.containers.folder_volumes import FolderVolume, empty_volume
from pytest_retort.sandboxes.containers.launch import OURS
from pytest_retort.sandboxes.containers.package_volumes import package_volume
from pytest_retort.sandboxes.containers.process import User
from pytest_retort.sandboxes.containers.volumes import volume_mount
from pytest_retort.sandboxes.host.environment import (
    files_in_settings,
    named_files,
    network_settings,
    settings_text,
)
from pytest_retort.sandboxes.host.view import FileView, view_of
from pytest_retort.sandboxes.protocol import (
    BoxSpec,
    DownloadsMount,
    Mount,
    ProgramMount,
    SecretMount,
)
from pytest_retort.sandboxes.task_container import Image
from pytest_retort.task.git_store import cache_root

DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
LAST_ON_PATH = OURS / "bin"
LOOPBACK_PORT = re.compile(r"(?://|@)(?:localhost|127\.0\.0\.1):(\d+)")
SYSTEM_FOLDERS = {
    Path(prefix, part)
    for prefix in ("/", "/usr", "/usr/local")
    for part in ("", "bin", "sbin", "lib", "lib64", "include", "share", "etc")
}
# What is larger is kept in a volume. What is smaller, such as ~/.aws, goes with the container.
MOST_COPIED_BYTES = 16 * 1024 * 1024
BYTES_FOR_A_FILE = 8192


@dataclass(kw_only=True)
class Contents:
    """What is added to an image's files."""

    mounts: list[Mapping[str, Any]] = field(default_factory=list)
    copies: list[Copy] = field(default_factory=list)
    written: list[FolderVolume] = field(default_factory=list)
    places: list[PurePosixPath] = field(default_factory=list)  # the tops of all these


def contents_for(engine: Engine, image: Image, spec: BoxSpec, owner: User) -> Contents:
    """Without `spec.root` and what lies in it. `owner` may write to the writable mounts."""
    contents = Contents()
    plain = [mount for mount in spec.mounts if _is_plain(mount)]
    shown = [file for file in files_in_settings() if not file.is_relative_to("/etc")]
    view = view_of(replace(spec, mounts=tuple(plain)), shown=shown)
    for path, access in view.layers.items():
        if access == "hide" or path.is_relative_to(spec.root.resolve()):
            continue
        below = _next_below(view, path)
        # Set-up writes to a language's cache, so later boxes read that same volume.
        is_cache = path.is_relative_to(cache_root().resolve() / "languages")
        if path.is_dir() and (access == "write" or (is_cache and any(path.iterdir()))):
            volume = FolderVolume(engine, path, below, owner)
            _add_volume(contents, volume, image, writable=access == "write")
        else:
            _add(contents, engine, image, path, PurePosixPath(path), below)
    volumes = [Path(mount["Target"]) for mount in contents.mounts]
    for path, access in view.layers.items():
        # Nothing can be put or mounted into a read-only volume, so a gap in one gets its own.
        in_volume = any(map(path.is_relative_to, volumes))
        holds_more = any(path in other.parents for other in (*view.layers, *view.links))
        if access == "hide" and in_volume and holds_more:
            contents.mounts.append(volume_mount(None, path, writable=True))
    for place, source in {**_system_programs(spec), **_network_settings()[1]}.items():
        _add(contents, engine, image, source, place)
    for link, target in view.links.items():
        if link not in SYSTEM_FOLDERS and not _is_macos_link(link):
            _add_link(contents, link, target)
    for mount in dict.fromkeys(spec.mounts):
        if isinstance(mount, DownloadsMount):
            volume_name = empty_volume(engine, image, mount.path, owner)
            contents.mounts.append(volume_mount(volume_name, mount.path, writable=True))
        elif isinstance(mount, ProgramMount) and (package := mount.package):
            volume_name = package_volume(engine, image, package)
            contents.mounts.append(volume_mount(volume_name, package.folder))
            if mount.path != package.program and view.access(mount.path) == "hide":
                _add_link(contents, mount.path, package.program)
    return contents


def aliases_of(spec: BoxSpec) -> dict[str, str]:
    """A program's path here, and the name to look up inside."""
    return {str(m.path): m.path.name for m in spec.mounts if _is_system_program(m)}


def inherited(image: Image) -> tuple[dict[str, str], list[Path]]:
    """The image's variables with the user's network settings, and its PATH."""
    own = image.variables
    path = [*map(Path, own.get("PATH", DEFAULT_PATH).split(":")), Path(LAST_ON_PATH)]
    return own | _network_settings()[0], path


def loopback_ports(spec: BoxSpec) -> set[int]:
    """Of a proxy or a package index on this machine. A box with no route gets none unasked."""
    text = " ".join([*network_settings().values(), settings_text()]) if spec.routed else ""
    return set(map(int, LOOPBACK_PORT.findall(text)))


def _next_below(view: FileView, folder: Path) -> list[Path]:
    below = {path for path in view.layers if folder in path.parents}
    return sorted(path for path in below if below.isdisjoint(path.parents))


def _add(
    contents: Contents,
    engine: Engine,
    image: Image,
    source: Path,
    place: PurePosixPath,
    left_out: Iterable[Path] = (),
) -> None:
    left_out = list(left_out)
    if _is_small(source, left_out):
        contents.copies += copies_of(source, place, left_out, read_only=True)
        contents.places.append(place)
        return
    volume = FolderVolume(engine, source, left_out, None)
    _add_volume(contents, volume, image, writable=False)
    if volume.copy != place:
        _add_link(contents, place, volume.copy)


def _add_volume(contents: Contents, volume: FolderVolume, image: Image, *, writable: bool) -> None:
    volume.refresh(image)
    contents.mounts.append(volume_mount(volume.name, volume.place, writable=writable))
    contents.places.append(volume.place)
    contents.written += [volume] if writable else []


def _add_link(contents: Contents, place: Path | PurePosixPath, target: object) -> None:
    contents.copies.append(Copy(PurePosixPath(place), link_to=str(target)))
    contents.places.append(PurePosixPath(place))


def _is_small(source: Path, left_out: Iterable[Path]) -> bool:
    size = 0
    for path in tree(source, left_out):
        with suppress(OSError):
            size += os.lstat(path).st_size + BYTES_FOR_A_FILE
        if size > MOST_COPIED_BYTES:
            return False
    return True


def _is_plain(mount: Mount) -> bool:
    is_special = isinstance(mount, DownloadsMount | ProgramMount | SecretMount)
    return (
        not (is_special or _is_system_program(mount)) and mount.path.resolve() not in SYSTEM_FOLDERS
    )


def _is_system_program(mount: Mount) -> bool:
    """Such as /usr/bin/node: ours may need this machine's libraries, so the image's wins."""
    real = mount.path.resolve()
    is_there = real.parent in SYSTEM_FOLDERS and real.parent.name == "bin" and real.is_file()
    return is_there and not isinstance(mount, ProgramMount)


def _system_programs(spec: BoxSpec) -> dict[PurePosixPath, Path]:
    programs = (mount.path for mount in spec.mounts if _is_system_program(mount))
    return {LAST_ON_PATH / path.name: path.resolve() for path in programs}


def _is_macos_link(link: Path) -> bool:
    """These lead into /private there, and must stay the image's own folders."""
    return str(link) in ("/tmp", "/var")


def _network_settings() -> tuple[dict[str, str], dict[PurePosixPath, Path]]:
    """The certificates and wheels that they name are put apart, and named anew."""
    settings, files = network_settings(), {}
    for name, here in named_files(settings).items():
        if here.is_dir() and here.is_relative_to("/etc"):  # links to files that are not inside
            del settings[name]
            continue
        inside = OURS / "settings" / here.resolve().relative_to("/")
        files[inside] = here.resolve()
        settings[name] = str(inside)
    return settings, files
