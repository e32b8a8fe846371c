"""A source that holds many tasks: a folder, a glob, or either of them in a repository."""

from __future__ import annotations

import glob
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from pytest_retort.digests import digest
from pytest_retort.errors import BadInput, BenchError, without_logins
from pytest_retort.task.exercises import is_exercise
from pytest_retort.task.harbor.registry import Listed, read_registry
from pytest_retort.task.harbor.task import is_harbor_task
from pytest_retort.task.listing import Listing, read_listing
from pytest_retort.task.load import load_location
from pytest_retort.task.sources import Location, locate, task_file
from pytest_retort.task.swebench.rows import read_rows
from pytest_retort.userfiles.names import fold, quote, tidy
from pytest_retort.values.task import Task

MOST_FOLDERS = 50_000  # searched for tasks
ERRORS_SHOWN = 10
_GLOB = re.compile(r"(?P<base>[^*?[]*[/#\\])?(?P<pattern>[^/#\\]*[*?[][^#]*)")
_OUR_KEY = re.compile(rb"(?i)\b(prompt|extends)\W*:")


@dataclass(frozen=True, kw_only=True)
class Member:
    """A task of a suite. One that cannot be read has an `error`, and goes by its folder's name."""

    name: str
    path: PurePosixPath  # within the suite
    task: Task | None = None
    error: BadInput | None = None

    def matches(self, pattern: str) -> bool:
        """By its path or a folder above it; without `./`, by its or its folder's name too."""
        pattern = tidy(pattern).casefold().replace("\\", "/").rstrip("/")
        names = [str(path) for path in (self.path, *self.path.parents[:-1])]
        names += [] if pattern.startswith("./") else [self.name, self.path.name]
        pattern, folded = pattern.removeprefix("./"), (tidy(name).casefold() for name in names)
        return any(name == pattern or fnmatchcase(name, pattern) for name in folded)


def matching(members: Sequence[Member], pattern: str) -> list[Member]:
    """A task's own name means that task alone, even if a folder has the same."""
    named = [member for member in members if member.task and member.name == pattern]
    return named or [member for member in members if member.matches(pattern)]


def pattern_for(member: Member, members: Sequence[Member]) -> str:
    """One that takes no other."""
    return member.name if matching(members, member.name) == [member] else f"./{member.path}"


@dataclass(frozen=True, kw_only=True)
class Suite:
    members: tuple[Member, ...]
    folders: tuple[Path, ...] = ()  # and files that hold the members; none for a lone task


def read_suite(source: str, relative_to: Path) -> Suite:
    """A source that is one task gives one member, and raises its error at once."""
    if listing := read_listing(source.strip(), relative_to):
        return _listed_suite(listing)
    root, pattern = _root_and_pattern(source.strip(), relative_to)
    if pattern:
        folders = list(_matching_folders(root.path, pattern))
    else:
        folders = [] if _is_task(root.path) else [root.path]
    found = list(_tasks_below(folders, root))
    if found:
        members = tuple(_member(root, folder) for folder in found)
        holding = {parent for folder in found for parent in (folder, *folder.parents)}
        holders = dict.fromkeys(folder.resolve() for folder in folders if folder in holding)
        return Suite(members=members, folders=tuple(holders))
    if pattern or not (root.repository or _is_task(root.path)):
        what = "matches no task" if pattern else "is not a task, and holds none"
        raise BadInput(
            f"{quote(without_logins(source))} {what}: there is no task.yaml or "
            "task.toml in or below "
            f"{root.path / pattern}.",
            cure="Correct the path, or write a task with `retort tasks new`.",
        )
    task = load_location(root)
    return Suite(members=(Member(name=task.name, path=PurePosixPath(root.name), task=task),))


def whole_tasks(
    members: Sequence[Member], suite: Sequence[Member] = (), skipped: Sequence[str] = ()
) -> list[Task]:
    """Raises BadInput for members that are broken or share a name. The rest is for the cure."""
    if broken := {pattern_for(each, suite): each.error for each in members if each.error}:
        raise broken_tasks(broken, len(members), skipped)
    first: dict[str, Member] = {}
    for member in members:
        if (other := first.setdefault(fold(member.name), member)) is not member:
            raise BadInput(
                f"Duplicate task {quote(member.name)}: both {other.path} and {member.path} have "
                "that name.",
                cure="Give each its own `name` in task.yaml, or leave one out with "
                f"`{skip_line([*skipped, f'./{member.path}'])}`.",
            )
    return [member.task for member in members if member.task]


def broken_tasks(errors: dict[str, BadInput], of: int, skipped: Sequence[str]) -> BadInput:
    lines = [f"\n  {name}: {error}" for name, error in errors.items()][:ERRORS_SHOWN]
    return BadInput(
        f"Of the {of:,} tasks of this suite, {len(errors):,} cannot be run:{''.join(lines)}\n ",
        cure="Mend that, or get past it with this line under the suite's `- source:` in the matrix:"
        f"\n  {skip_line([*skipped, *errors])}",
    )


def skip_line(names: Iterable[str]) -> str:
    plain = re.compile(r"(?!(?i:null)$)(\./)?\w[\w./-]*", re.ASCII)
    words = (n if plain.fullmatch(n) else json.dumps(n, ensure_ascii=False) for n in names)
    return f"skip: [{', '.join(words)}]"


def sample(members: Sequence[Member], size: int) -> list[Member]:
    """Each name has a fixed rank, so a larger sample holds the smaller one, wherever it runs."""
    drawn = sorted(members, key=lambda member: digest("sample", fold(member.name)))[:size]
    names = {member.name for member in drawn}
    return [member for member in members if member.name in names]


def _root_and_pattern(source: str, relative_to: Path) -> tuple[Location, str]:
    try:
        return locate(source, relative_to), ""
    except BadInput:
        if not (parts := _GLOB.fullmatch(source)):
            raise
    return locate(parts["base"] or ".", relative_to), parts["pattern"].replace("\\", "/")


def _matching_folders(root: Path, pattern: str) -> Iterator[Path]:
    # Unlike Path.glob, it passes over hidden folders, as a shell does.
    for match in sorted(map(Path, glob.glob(pattern, root_dir=root, recursive=True))):  # noqa: PTH207
        folder = match.parent if root / match == task_file(root / match.parent) else match
        if not any(_is_task(root / above) for above in folder.parents[:-1]):
            yield root / folder


def _is_task(folder: Path) -> bool:
    return bool(task_file(folder)) or is_exercise(folder) or is_harbor_task(folder)


def _tasks_below(folders: Sequence[Path], root: Location) -> Iterator[Path]:
    """In the order of their paths. No task is looked for inside another, or in a hidden folder."""
    pending, seen = list(reversed(folders)), set[Path]()
    while pending:
        folder = pending.pop()
        if not folder.is_dir() or (real := folder.resolve()) in seen:
            continue
        seen.add(real)
        if root.repository and not real.is_relative_to(root.path):
            continue  # a stranger's link must not lead to the user's files
        if len(seen) > MOST_FOLDERS:
            raise BadInput(
                f"{root.path} holds more than {MOST_FOLDERS:,} folders.",
                cure="Name the one that holds the tasks.",
            )
        if not _is_task(folder):
            pending += reversed(_subfolders(folder))
        elif not root.repository or _is_ours(folder):
            yield folder


def _subfolders(folder: Path) -> list[Path]:
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise BadInput(
            f"Cannot read {folder}: {error.strerror}.", cure="Check its permissions."
        ) from None
    return [each for each in entries if each.name[0] != "." and each.name != "node_modules"]


def _is_ours(folder: Path) -> bool:
    """A repository that is itself a task's seed may hold the task.yaml of another tool."""
    file = task_file(folder)
    return file is None or bool(_OUR_KEY.search(file.read_bytes().replace(b"\0", b"")))


def _member(root: Location, folder: Path) -> Member:
    path = PurePosixPath(folder.relative_to(root.path))
    try:
        task = load_location(root.below(path))
    except BadInput as error:
        return Member(name=folder.name, path=path, error=error)
    return Member(name=task.name, path=path, task=task)


def _listed_suite(listing: Listing) -> Suite:
    if listing.is_registry:
        members = tuple(map(_listed_member, read_registry(listing)))
        folders = [member.task.folder for member in members if member.task]
        return Suite(members=members, folders=(listing.file, *folders))
    members = tuple(
        Member(name=name, path=PurePosixPath(name), task=found)
        if isinstance(found, Task)
        else Member(name=name, path=PurePosixPath(name), error=found)
        for name, found in read_rows(listing)
    )
    return Suite(members=members, folders=(listing.file,))


def _listed_member(listed: Listed) -> Member:
    path = PurePosixPath(listed.name)
    try:
        task = replace(load_location(listed.locate()), name=listed.name)
    except BadInput as error:
        return Member(name=listed.name, path=path, error=error)
    except BenchError as error:  # its repository; the dataset's other tasks may lie elsewhere
        return Member(name=listed.name, path=path, error=BadInput(str(error)))
    return Member(name=task.name, path=path, task=task)
