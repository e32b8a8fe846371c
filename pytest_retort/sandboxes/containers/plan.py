"""What a container gets from this machine, without covering what its image brings."""

from __future__ import annotations

import functools
import re
import sys
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from pytest_retort.process import run_program
from pytest_retort.sandboxes.host.box import INTERPRETER, INTERPRETER_OPTIONS, SUPERVISOR
from pytest_retort.sandboxes.host.environment import (
    box_environment,
    files_in_settings,
    named_files,
    network_settings,
    settings_text,
)
from pytest_retort.sandboxes.host.view import FileView, view_of
from pytest_retort.sandboxes.protocol import BoxSpec

OURS = Path("/.retort")
PREFIX = OURS / "python"
EXTENSIONS = ("_ctypes", "_json", "_socket", "_struct", "array", "math", "select")

DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
LAST_ON_PATH = OURS / "bin"
LOOPBACK_PORT = re.compile(r"(?://|@)(?:localhost|127\.0\.0\.1):(\d+)")
SYSTEM_FOLDERS = {
    Path(prefix, part)
    for prefix in ("/", "/usr", "/usr/local")
    for part in ("", "bin", "sbin", "lib", "lib64", "include", "share", "etc")
}


@dataclass(frozen=True)
class MountedPython:
    """Ours, with its libraries, for the supervisor. So an image needs no Python or C library."""

    command: tuple[str, ...]  # runs the supervisor
    files: dict[Path, Path]  # the place inside: the place here
    emptied: tuple[Path, ...]  # installed packages, which may hold the tasks' solutions


@functools.cache
def mounted_python() -> MountedPython:
    standard = Path(sysconfig.get_path("stdlib"))
    program, libraries = PREFIX / "bin" / "python", PREFIX / "lib"
    standard_inside = PREFIX / sys.platlibdir / standard.name
    files = {program: INTERPRETER, standard_inside: standard, OURS / "supervisor.py": SUPERVISOR}
    loader: tuple[Path | str, ...] = ()
    for library in _shared_libraries():
        files[libraries / library.name] = library.resolve()
        if library.name.startswith("ld-"):
            loader = (libraries / library.name, "--library-path", libraries)
    command = (*loader, program, *INTERPRETER_OPTIONS, OURS / "supervisor.py", "linux")
    packages = [folder.name for folder in standard.glob("*-packages") if not folder.is_symlink()]
    return MountedPython(
        tuple(map(str, command)), files, tuple(standard_inside / name for name in packages)
    )


def _shared_libraries() -> set[Path]:
    modules = [find_spec(name) for name in EXTENSIONS]
    files = [INTERPRETER, *(spec.origin for spec in modules if spec and spec.has_location)]
    listing = run_program(["ldd", *map(str, files)]).stdout
    return {Path(path) for path in re.findall(r"^\s+(?:\S+ => )?(/.*) \(0x", listing, re.MULTILINE)}


@dataclass(frozen=True, kw_only=True)
class ContainerPlan:
    view: FileView
    files: dict[Path, Path]  # read-only; the place inside: the place here
    env: dict[str, str]
    aliases: dict[str, str]  # a program's path here: the name to look up inside
    ports: set[int]  # of a proxy or a package index on this machine's loopback


def plan_for(spec: BoxSpec, image_env: Iterable[str]) -> ContainerPlan:
    settings, files = _network_settings()
    mounts, aliases = [], {}
    for mount in spec.mounts:
        real = mount.path.resolve()
        if real.parent in SYSTEM_FOLDERS and real.parent.name == "bin" and real.is_file():
            # Such as /usr/bin/node: ours may need this machine's libraries, so the image's wins.
            files[LAST_ON_PATH / mount.path.name] = real
            aliases[str(mount.path)] = mount.path.name
        elif real not in SYSTEM_FOLDERS:
            mounts.append(mount)
    shown = [file for file in files_in_settings() if not file.is_relative_to("/etc")]
    view = view_of(replace(spec, mounts=tuple(mounts)), shown=shown)
    links = {link: target for link, target in view.links.items() if link not in SYSTEM_FOLDERS}

    own = {name: value for name, _, value in (entry.partition("=") for entry in image_env)}
    path = [*map(Path, own.get("PATH", DEFAULT_PATH).split(":")), LAST_ON_PATH]
    ports = LOOPBACK_PORT.findall(" ".join([*settings.values(), settings_text()]))
    return ContainerPlan(
        view=replace(view, links=links),
        files=files,
        env=box_environment(spec, own | settings, path),
        aliases=aliases,
        ports=set(map(int, ports)),
    )


def _network_settings() -> tuple[dict[str, str], dict[Path, Path]]:
    """The certificates and wheels that they name are mounted apart, and named anew."""
    settings, files = network_settings(), {}
    for name, here in named_files(settings).items():
        if here.is_dir() and here.is_relative_to("/etc"):  # links to files that are not inside
            del settings[name]
            continue
        inside = OURS / "settings" / here.resolve().relative_to("/")
        files[inside] = here.resolve()
        settings[name] = str(inside)
    return settings, files
