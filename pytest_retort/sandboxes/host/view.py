"""Which of this machine's files a box sees: layers of mounts, in which the deeper one wins."""

from __future__ import annotations

import os
import pwd
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pytest_retort.sandboxes.protocol import BoxSpec, Mount

Access = Literal["read", "write", "hide"]
MOST_LINKS = 40


@dataclass(frozen=True)
class FileView:
    layers: dict[Path, Access]  # by real path, parents first; what no layer covers is absent
    links: dict[Path, Path]  # the symbolic links that lead to the layers, and lie in none

    def access(self, path: Path) -> Access:
        while path not in self.layers and path.name:
            path = path.parent
        return self.layers.get(path, "hide")


def view_of(spec: BoxSpec, *, shown: Iterable[Path] = (), hidden: Iterable[Path] = ()) -> FileView:
    """At one and the same path, `hidden` beats `shown`, and the spec's mounts beat both."""
    shown = [path for path in shown if os.path.exists(path)]  # noqa: PTH110 - it never raises
    mounts = [*usable_mounts(spec), Mount(path=spec.root, mode="write")]
    wanted: dict[Path, Access] = {path.resolve(): "read" for path in shown}
    for path in (*user_homes(), *engine_sockets(), *spec.hidden, *hidden):
        if os.path.exists(path):  # noqa: PTH110
            wanted[path.resolve()] = "hide"
    for mount in sorted(mounts, key=lambda mount: mount.mode == "write"):
        wanted[mount.path.resolve()] = mount.mode

    view = FileView({}, {})
    visible = [str(path) for path, access in wanted.items() if access != "hide"]
    for path in sorted(wanted, key=lambda path: path.parts):
        # The way to a mount is made in any case. As a layer it can be made read-only.
        on_the_way = wanted[path] == "hide" and any(each.startswith(f"{path}/") for each in visible)
        if wanted[path] != view.access(path) or on_the_way:
            view.layers[path] = wanted[path]
    named = [*shown, *(mount.path for mount in mounts)]
    links = dict(pair for path in named if path not in wanted for pair in _links_towards(path))
    view.links.update({link: to for link, to in links.items() if view.access(link) == "hide"})
    return view


def usable_mounts(spec: BoxSpec) -> Iterator[Mount]:
    """Those that exist, but for one that an earlier box has turned into a link that leads out."""
    for mount in spec.mounts:
        leads_out = mount.path.is_relative_to(spec.root) and not is_inside(mount.path, spec.root)
        if mount.path.exists() and not leads_out:
            yield mount


def is_inside(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _links_towards(path: Path) -> Iterator[tuple[Path, Path]]:
    """Each symbolic link that is followed on the way to `path`, with what it says."""
    here, ahead, followed = Path("/"), list(path.absolute().parts), 0
    while ahead and followed < MOST_LINKS:
        part = ahead.pop(0)
        step = here.parent if part == ".." else here / part
        if step.is_symlink():
            target = step.readlink()
            yield step, target
            ahead[:0] = target.parts
            followed += 1
        else:
            here = step


def user_homes() -> set[Path]:
    homes = {Path.home()}
    with suppress(KeyError):
        homes.add(Path(pwd.getpwuid(os.getuid()).pw_dir))
    # A service's account may name a system folder as its home.
    return {home for home in homes if home.name not in ("", "bin", "sbin", "usr")}


def engine_sockets() -> list[Path]:
    """A read-only mount does not stop a connection. The usual sockets lie in no shown folder."""
    addresses = [os.environ.get(name, "") for name in ("DOCKER_HOST", "CONTAINER_HOST")]
    return [Path(each.removeprefix("unix://")) for each in addresses if each.startswith("unix://")]


def user_database(home: Path, uid: int, gid: int) -> str:
    """An /etc/passwd for the box. Java, ssh and others take their home from it, not from HOME."""
    name = "root" if uid == 0 else "retort"
    lines = []
    for user in pwd.getpwall():
        if user.pw_uid == uid:
            name = user.pw_name
        elif user.pw_name in ("root", "nobody"):
            lines.append(f"{user.pw_name}:x:{user.pw_uid}:{user.pw_gid}::/nonexistent:/bin/false\n")
    return f"{name}:x:{uid}:{gid}::{home}:/bin/bash\n" + "".join(lines)
