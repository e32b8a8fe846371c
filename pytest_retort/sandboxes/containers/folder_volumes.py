"""A volume that follows a folder of this machine, such as a language's cache.

This machine's is the original. Whoever changes the volume holds its lock meanwhile.
"""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path, PurePosixPath

from pytest_retort.digests import digest
from pytest_retort.sandboxes.containers.copy_out import write_whole
from pytest_retort.sandboxes.containers.engine import Engine, one_at_a_time
from pytest_retort.sandboxes.containers.files import Copy, Entry, Files, tree
from pytest_retort.sandboxes.containers.launch import OURS, helper
from pytest_retort.sandboxes.containers.process import ROOT, User
from pytest_retort.sandboxes.containers.volumes import filled_once
from pytest_retort.sandboxes.host.view import is_inside
from pytest_retort.sandboxes.task_container import Image
from pytest_retort.task.git_store import cache_root
from pytest_retort.trees import remove

Listing = dict[str, tuple[int, int, int, str]]  # by the place inside


class FolderVolume:
    """For a single file, it is mounted apart and `copy` is the file in it."""

    def __init__(
        self, engine: Engine, source: Path, left_out: Sequence[Path], owner: User | None
    ) -> None:
        """With no `owner`, it is never written to, and every user can read it."""
        self._engine, self.source, self._left_out, self._owner = engine, source, left_out, owner
        key = digest(os.uname().nodename, source, left_out, owner)
        name = re.sub(r"[^A-Za-z0-9]", "-", source.name)
        self.name = filled_once(engine, f"copy-of-{name}-{key}", lambda volume: None)
        self.place = PurePosixPath(source) if source.is_dir() else OURS / "files" / key
        self.copy = self.place if source.is_dir() else self.place / source.name
        self._note = cache_root() / "docker" / self.name  # a digest of what it was last given

    def refresh(self, image: Image) -> None:
        """Before a container gets it."""
        if self._holds(self._here()):
            return
        with self._locked():
            if not self._holds(self._here()):
                with helper(self._engine, image, self.name, self.place) as files:
                    self._send(files)

    def catch_up(self, files: Files) -> None:
        """Through a container that can write to it, which spares the next one a helper."""
        if not self._holds(self._here()):
            with self._locked():
                self._send(files)

    @contextmanager
    def written(self, files: Files) -> Iterator[None]:
        """It is like the original before the block, and the original gets what the block did."""
        with self._locked():
            before = self._send(files)
            self._note.unlink()
            yield
            entries = {entry.name: entry for entry in files.walk(self.copy)}
            after = {place: _describe_entry(entry) for place, entry in entries.items()}
            for place in before.keys() - after.keys():
                if self._is_ours(PurePosixPath(place)):
                    remove(Path(place))
            self._fetch(files, [entries[at] for at in after if after[at] != before.get(at)])
            self._note.write_text(digest(after))

    def _locked(self) -> AbstractContextManager[object]:
        return one_at_a_time(self.name)

    def _holds(self, listing: Listing) -> bool:
        with suppress(OSError):
            return self._note.read_text() == digest(listing)
        return False

    def _here(self) -> Listing:
        listing, top, start = {}, str(self.copy), len(str(self.source))
        for path in tree(self.source, self._left_out):
            with suppress(OSError):
                status = os.lstat(path)
                target = str(Path(path).readlink()) if stat.S_ISLNK(status.st_mode) else ""
                described = _describe(status.st_mode, status.st_size, status.st_mtime_ns, target)
                listing[top + path[start:]] = described
        return listing

    def _send(self, files: Files) -> Listing:
        here = self._here()
        if not self._holds(here):
            there = {entry.name: _describe_entry(entry) for entry in files.walk(self.copy)}
            gone = [Copy(PurePosixPath(place)) for place in there if place not in here]
            changed = [at for at in here if at == str(self.copy) or here[at] != there.get(at)]
            copies = [
                Copy(at, self.source / at.relative_to(self.copy), read_only=not self._owner)
                for at in map(PurePosixPath, changed)
            ]
            files.write([*gone, *copies], self._owner or ROOT)
            self._note.write_text(digest(here))
        return here

    def _fetch(self, files: Files, entries: Sequence[Entry]) -> None:
        plain = [entry for entry in entries if stat.S_ISREG(entry.mode)]
        for entry in entries:
            path = Path(entry.path)
            if stat.S_ISREG(entry.mode) or not self._is_ours(entry.path):
                continue
            if not (stat.S_ISDIR(entry.mode) and path.is_dir() and not path.is_symlink()):
                remove(path)
            if stat.S_ISDIR(entry.mode):
                path.mkdir(exist_ok=True)
            elif stat.S_ISLNK(entry.mode):
                path.symlink_to(entry.target)
        contents = files.read([(entry.path, 0, entry.size) for entry in plain])
        for pieces, entry in zip(contents, plain, strict=True):
            if self._is_ours(entry.path):
                write_whole(Path(entry.path), pieces, entry.mode & 0o777)
                os.utime(entry.path, ns=(entry.changed_ns, entry.changed_ns))

    def _is_ours(self, place: PurePosixPath) -> bool:
        return ".." not in place.parts and is_inside(Path(place.parent), self.source)


def empty_volume(engine: Engine, image: Image, folder: Path, owner: User) -> str:
    """One that stands in for the folder, and takes nothing from it."""
    place = PurePosixPath(folder)

    def hand_over(volume: str) -> None:
        with helper(engine, image, volume, place) as files:
            files.write([Copy(place, folder.resolve())], owner)

    return filled_once(engine, f"downloads-{digest(folder, owner)}", hand_over)


def _describe_entry(entry: Entry) -> tuple[int, int, int, str]:
    return _describe(entry.mode, entry.size, entry.changed_ns, entry.target)


def _describe(mode: int, size: int, changed_ns: int, target: str) -> tuple[int, int, int, str]:
    """Without what changes for no reason: the time of a folder, a link or an empty lock file."""
    if stat.S_ISREG(mode):
        return mode & (stat.S_IFREG | stat.S_IXUSR), size, changed_ns if size else 0, ""
    return stat.S_IFMT(mode), 0, 0, target
