"""Takes files from a container, whose names, sizes and links an agent may have chosen."""

from __future__ import annotations

import errno
import os
import stat
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.containers.files import Entry, Files
from pytest_retort.sandboxes.host.view import is_inside
from pytest_retort.trees import LONGEST_FOLDER

MOST_ENTRIES = 200_000
OF_ONE_FILE = (None, errno.EILSEQ, errno.ENAMETOOLONG, errno.EEXIST, errno.EISDIR, errno.ENOTDIR)


def copy_out(
    files: Files,
    source: PurePosixPath,
    target: Path,
    *,
    only: Sequence[PurePosixPath] | None,
    max_file_bytes: int,
    max_bytes: int,
) -> dict[str, str]:
    """Returns what was left, and why."""
    paths = [source / path for path in only or ()]
    found = files.walk(source) if only is None else files.describe(source, paths)
    left: dict[str, str] = {}
    plain: dict[PurePosixPath, Entry] = {}
    links: dict[PurePosixPath, str] = {}
    for count, entry in enumerate(found):
        if not entry.path.is_relative_to(source):
            continue
        name = entry.path.relative_to(source)
        if count == MOST_ENTRIES:
            left["."] = f"more than {MOST_ENTRIES} files"
            break
        if why := _why_left(name, entry, target, max_file_bytes):
            left[str(name)] = why
        elif stat.S_ISLNK(entry.mode):
            links[name] = entry.target
        elif stat.S_ISDIR(entry.mode):
            with _or_left(name, left):
                (target / name).mkdir(parents=True, exist_ok=True)
        else:
            plain[name] = entry

    # The small ones first, so that one large file does not crowd out the source code.
    for name in sorted(plain, key=lambda name: plain[name].size):
        if (max_bytes := max_bytes - plain[name].size) < 0:
            left[str(name)] = "over the limit on the size of all files"
            del plain[name]
    contents = files.read([(entry.path, 0, entry.size) for entry in plain.values()])
    for pieces, (name, entry) in zip(contents, plain.items(), strict=True):
        with _or_left(name, left):
            write_whole(target / name, pieces, 0o755 if entry.mode & stat.S_IXUSR else 0o644)
    for name, to in links.items():  # last, so that nothing is written through one
        if is_inside((target / name).parent, target) and not os.path.lexists(target / name):
            with _or_left(name, left):
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                (target / name).symlink_to(to)
    return left


@contextmanager
def _or_left(name: PurePosixPath, left: dict[str, str]) -> Iterator[None]:
    """A name that this machine cannot hold, as macOS one that is not UTF-8, spoils nothing else."""
    try:
        yield
    except OSError as error:
        if error.errno not in OF_ONE_FILE:
            raise BenchError(f"{name} could not be copied out: {error.strerror}.") from error
        left[str(name)] = error.strerror or str(error)


def write_whole(path: Path, pieces: Iterable[bytes], mode: int) -> None:
    """All or nothing, and in the place of a link rather than through it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, new = tempfile.mkstemp(dir=path.parent, prefix=".retort-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines(pieces)
            os.fchmod(descriptor, mode)
        Path(new).replace(path)
    finally:
        Path(new).unlink(missing_ok=True)


def _why_left(name: PurePosixPath, entry: Entry, target: Path, max_file_bytes: int) -> str | None:
    is_folder = stat.S_ISDIR(entry.mode)
    if not name.parts and not is_folder:
        return "not a folder"
    if len(os.fsencode(name.parent)) > LONGEST_FOLDER:
        return "nested too deep"
    place = target / (name if is_folder else name.parent)
    if ".." in name.parts or not is_inside(place, target):
        return "outside the folder"
    if stat.S_ISLNK(entry.mode):
        return None if _stays_inside(name, entry.target) else "a link that leads out"
    if stat.S_ISREG(entry.mode):
        return "too large" if entry.size > max_file_bytes else None
    return None if is_folder else "not a plain file"


def _stays_inside(link: PurePosixPath, target: str) -> bool:
    """A `..` after a name could step back out of another link."""
    parts = PurePosixPath(target).parts
    ups = parts.count("..")
    return not target.startswith("/") and ".." not in parts[ups:] and ups < len(link.parts)
