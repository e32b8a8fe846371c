"""A container's files and users, as its supervisor gives them. `supervisor/files.c` answers."""

from __future__ import annotations

import io
import itertools
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.containers.link import CHUNK, Channel, Kind, Link, encode
from pytest_retort.sandboxes.containers.process import User
from pytest_retort.trees import is_folder, walk

PATHS_AT_ONCE = 500


class Entry(NamedTuple):
    name: str  # the whole path
    mode: int
    size: int
    changed_ns: int
    inode: int
    target: str  # of a link

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name)


@dataclass(frozen=True)
class Copy:
    """A place inside is to become like a file, folder or link here. With neither, it is removed."""

    place: PurePosixPath
    source: Path | None = None
    link_to: str | None = None
    read_only: bool = False  # and readable by every user

    def mode_for(self, mode: int) -> int:
        if not self.read_only:
            return mode
        return stat.S_IFMT(mode) | (0o555 if mode & stat.S_IXUSR else 0o444)


class Files:
    def __init__(self, link: Link) -> None:
        self._link = link

    def which(self, program: str, path: str) -> str | None:
        return next(iter(self._words("which", program, path)), None)

    def user(self, name: str) -> User:
        found = self._words("user", name)
        if not found:
            raise BenchError(f"The image has no user {name}.")
        return User(int(found[0]), int(found[1]), found[2])

    def make_folder(self, path: PurePosixPath) -> None:
        self._words("folder", path)

    def seconds_since_change(self, folder: PurePosixPath) -> float:
        return min(map(float, self._words("age", f"{folder}/.")), default=0)

    def walk(self, *tops: PurePosixPath) -> Iterator[Entry]:
        """Each folder before what it holds. No link is followed."""
        return self._entries("walk", *tops)

    def describe(self, top: PurePosixPath, paths: Sequence[PurePosixPath]) -> Iterator[Entry]:
        """Those that exist, and lie behind no link below `top`."""
        for at in range(0, len(paths), PATHS_AT_ONCE):
            yield from self._entries("describe", top, *paths[at : at + PATHS_AT_ONCE])

    def read(self, parts: Sequence[tuple[PurePosixPath, int, int]]) -> Iterator[Iterator[bytes]]:
        """For each path, offset and size, its pieces. They raise OSError if it cannot be read."""
        for at in range(0, len(parts), PATHS_AT_ONCE):
            batch = parts[at : at + PATHS_AT_ONCE]
            with self._asking("read", *itertools.chain(*batch)) as answer:
                for _, _, size in batch:
                    pieces = _pieces(answer, size)
                    yield pieces
                    for _ in pieces:
                        pass

    def write(self, copies: Iterable[Copy], owner: User) -> None:
        with self._asking("write", owner.uid, owner.gid) as answer:
            waiting = bytearray()
            for piece in itertools.chain.from_iterable(map(_record, copies)):
                waiting += piece
                if len(waiting) >= CHUNK:
                    answer.raw.send(bytes(waiting))
                    waiting.clear()
            answer.raw.send(bytes(waiting))
            answer.raw.end()
            said = list(_all_words(answer.raw))
        if said != ["done"]:
            raise BenchError(f"A file could not be put into the container: {': '.join(said)}.")

    def _entries(self, *request: object) -> Iterator[Entry]:
        with self._asking(*request) as answer:
            words = _all_words(answer.raw)
            for name, mode, size, changed, inode, target in zip(*[words] * 6, strict=False):
                yield Entry(name, int(mode), int(size), int(changed), int(inode), target)

    def _words(self, *request: object) -> list[str]:
        with self._asking(*request) as answer:
            return list(_all_words(answer.raw))

    @contextmanager
    def _asking(self, *request: object) -> Iterator[io.BufferedReader[Channel]]:
        with io.BufferedReader(self._link.open(Kind.ASK, request)[0]) as answer:
            yield answer


def _all_words(answer: Channel) -> Iterator[str]:
    rest = b""
    while data := answer.receive():
        *words, rest = (rest + data).split(b"\0")
        yield from map(os.fsdecode, words)


def _next_word(answer: io.BufferedReader[Channel]) -> bytes:
    word = b""
    while (byte := answer.read(1)) not in (b"", b"\0"):
        word += byte
    return word


def _pieces(answer: io.BufferedReader[Channel], most: int) -> Iterator[bytes]:
    while digits := _next_word(answer):
        size = int(digits)
        if size == 0:
            return
        if not 0 < size <= most:
            break
        most -= size
        yield answer.read(size)
    raise OSError("not readable")


def _record(copy: Copy) -> Iterator[bytes]:
    place, source = copy.place, copy.source
    if source is None:
        yield encode([place, stat.S_IFLNK if copy.link_to else 0, 0, 0, copy.link_to or ""])
        return
    try:
        status = source.lstat()
        mode = copy.mode_for(status.st_mode)
        if stat.S_ISREG(mode):
            with source.open("rb") as file:
                status = os.fstat(file.fileno())
                yield encode([place, mode, status.st_size, status.st_mtime_ns, ""])
                for start in range(0, status.st_size, CHUNK):
                    size = min(CHUNK, status.st_size - start)
                    yield file.read(size).ljust(size, b"\0")  # should it shrink meanwhile
        elif stat.S_ISDIR(mode) or stat.S_ISLNK(mode):
            target = source.readlink() if stat.S_ISLNK(mode) else ""
            yield encode([place, mode, 0, status.st_mtime_ns, target])
    except FileNotFoundError:
        return
    except OSError as error:
        raise BenchError(f"{source} cannot be read: {error.strerror}.") from error


def tree(top: Path, left_out: Iterable[Path] = ()) -> Iterator[str]:
    """It and all below it, each folder before what it holds. A folder left out comes empty.

    As text, since making a Path of each is most of the time that a cache takes.
    """
    if not os.path.lexists(top):
        return
    yield str(top)
    if top.is_dir() and not top.is_symlink():
        names = set(map(str, left_out))
        for _, entries in walk(top):
            yield from (e.path for e in entries if e.path not in names or is_folder(e))
            entries[:] = [entry for entry in entries if entry.path not in names]


def copies_of(
    top: Path, place: PurePosixPath, left_out: Iterable[Path] = (), *, read_only: bool = False
) -> list[Copy]:
    paths = map(Path, tree(top, left_out))
    return [Copy(place / path.relative_to(top), path, read_only=read_only) for path in paths]
