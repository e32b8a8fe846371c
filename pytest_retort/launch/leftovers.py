"""What launches leave on a machine beside their results, and what of it may go."""

from __future__ import annotations

import re
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path

from pytest_retort.errors import BadInput
from pytest_retort.launch.containers import awaits_score
from pytest_retort.locks import is_abandoned, is_held
from pytest_retort.sandboxes.containers.inventory import Labelled
from pytest_retort.store.folder import RUNS, RunFolder
from pytest_retort.trees import files_below, remove
from pytest_retort.workspace.places import DISPOSABLE

# Not `writer`: it holds replies that were paid for.
CACHES_OF_MANY = ("languages", "environments", "exercises", "git", "repositories", "swebench")
CACHES_OF_ONE = ("checks", "docker", "indexes", "reports")
WORKSPACE = re.compile(r"\d{8}-\d{6}-[0-9a-f]{8}[\w-]*|trial-[0-9a-f]{12}")
DAY = 86400


class Why(StrEnum):
    """Why something stays."""

    IN_USE = "in use"
    RECENT = "used lately"
    PAID = "paid work, not yet archived and scored"
    MAYBE_PAID = "may be paid work: its run is not in this results folder"


@dataclass(frozen=True, kw_only=True)
class Leftover:
    kind: str
    name: str
    size: int | None
    remove: Callable[[], None]
    stays: Why | None = None


@dataclass(frozen=True)
class PaidWork:
    """Tells whether a run's workspace or container is the only way to its verdict."""

    results_dir: Path
    workspaces: Path
    may_go: bool

    def why_it_stays(self, run_id: str) -> Why | None:
        folder, marker = RunFolder.of(self.results_dir, run_id), f"{run_id}{DISPOSABLE}"
        if is_held(folder.lock) or is_held(self.workspaces / marker):
            return Why.IN_USE
        if self.may_go or is_abandoned(self.workspaces / marker):
            return None
        try:
            return Why.PAID if not folder.launch().archived or awaits_score(folder) else None
        except BadInput:
            return Why.PAID if folder.path.exists() else Why.MAYBE_PAID


def left_workspaces(paid: PaidWork) -> Iterator[Leftover]:
    for root, paths in _by_name(paid.workspaces).items():
        is_result = root.parent.name == RUNS or _holds(paths, paid.results_dir)
        if WORKSPACE.fullmatch(root.name) and not is_result:
            yield Leftover(
                kind="workspace",
                name=str(root),
                size=_measure(paths)[0],
                remove=partial(_remove_all, paths),
                stays=paid.why_it_stays(root.name),
            )


def caches(root: Path, days: float, results_dir: Path) -> Iterator[Leftover]:
    groups = {root / kind: [root / kind] for kind in CACHES_OF_ONE if (root / kind).exists()}
    for kind in CACHES_OF_MANY:
        groups |= _by_name(root / kind)
    for name, paths in groups.items():
        if not _holds(paths, results_dir):
            size, used = _measure(paths)
            yield Leftover(
                kind="cache",
                name=str(name),
                size=size,
                remove=partial(_remove_all, paths),
                stays=Why.RECENT if time.time() - used < days * DAY else None,
            )


def of_engine(things: Iterable[Labelled], paid: PaidWork) -> Iterator[Leftover]:
    going: set[str] = set()
    for thing in things:
        stays = Why.IN_USE if thing.is_running or thing.users - going else None
        if thing.kept_for and not stays:
            stays = paid.why_it_stays(thing.kept_for)
        if not stays:
            going.add(thing.name)
        name = f"{thing.name} of {thing.kept_for}" if thing.kept_for else thing.name
        yield Leftover(
            kind=thing.kind, name=name, size=thing.size, remove=thing.remove, stays=stays
        )


def _by_name(folder: Path) -> dict[Path, list[Path]]:
    """Each entry with those that share its name, such as its lock or its baseline."""
    groups: dict[Path, list[Path]] = {}
    for path in sorted(folder.glob("*")):
        groups.setdefault(folder / (path.name.partition(".")[0] or path.name), []).append(path)
    return groups


def _measure(paths: Iterable[Path]) -> tuple[int, float]:
    """The bytes, and when a file was last read or written."""
    size, used = 0, 0.0
    for file in (file for path in paths for file in (path, *files_below(path))):
        with suppress(OSError):
            if stat.S_ISREG((status := file.lstat()).st_mode):
                size, used = size + status.st_size, max(used, status.st_atime, status.st_mtime)
    return size, used


def _holds(paths: Iterable[Path], results_dir: Path) -> bool:
    return any(results_dir.resolve().is_relative_to(path.resolve()) for path in paths)


def _remove_all(paths: Iterable[Path]) -> None:
    for path in paths:
        # Renamed first, since half a cache would pass for a whole one.
        with suppress(FileNotFoundError):
            remove(path.rename(path.with_name(f"{path.name}.going")))
