"""Changing some of the work's files for a while."""

from __future__ import annotations

import os
from pathlib import Path, PurePosixPath
from typing import Self

from pytest_retort.workspace.copying import clear_place, copy_entry, remove


class Overlay:
    """When the block ends, each path that was put or taken is again as the work had it."""

    def __init__(self, work: Path, backup: Path) -> None:
        self._work, self._backup = work, backup
        self._touched: dict[PurePosixPath, None] = {}

    def put(self, file: PurePosixPath, source: Path, origin: PurePosixPath | None = None) -> None:
        """Lay `source / origin` at `file`."""
        self._keep(file)
        origin = origin or file
        folder = file.parents[len(origin.parts) - 1]
        clear_place(self._work, file)
        copy_entry(source, self._work / folder, origin)

    def take(self, file: PurePosixPath) -> None:
        self._keep(file)
        clear_place(self._work, file)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for file in reversed(self._touched):
            copy_entry(self._backup, self._work, file)
        remove(self._backup)

    def _keep(self, file: PurePosixPath) -> None:
        # A link or a file may stand where a folder is needed, and then that is what goes.
        for path in (*reversed(file.parents[:-1]), file):
            place = self._work / path
            if path == file or place.is_symlink() or place.is_file():
                if path not in self._touched and os.path.lexists(place):
                    copy_entry(self._work, self._backup, path)
                self._touched.setdefault(path)
                return
