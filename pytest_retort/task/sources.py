"""Finds the folder that a task's source names."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from pytest_retort.errors import BadInput, without_logins
from pytest_retort.task.bundled import bundled_tasks
from pytest_retort.task.checkout import checkout, pin
from pytest_retort.userfiles.names import find, quote, unknown
from pytest_retort.userfiles.node import user_path
from pytest_retort.values.task import GitSource

HARBOR_FILE = "task.toml"
_TASK_FILES = ("task.yaml", "task.yml")
_GIT = re.compile(
    r"""(?:git\+)?
    (?P<repo> (?: (?:https?|ssh|file|git)://[^/]*/ | [\w.-]+@[\w.-]+: ) [^@\#]+ )
    (?: @(?P<ref>[^\#]+) )?
    (?: \#(?:subdirectory=)?(?P<inside>.*) )?""",
    re.VERBOSE,
)
_GITHUB = re.compile(r"github://(?P<repo>[\w.-]+/[\w.-]+)(?:@(?P<ref>[^/]+))?(?:/(?P<inside>.*))?")


@dataclass(frozen=True, kw_only=True)
class Location:
    path: Path  # a task's folder; in a repository, also a file that is the prompt
    source: str  # finds the same files again
    name: str  # of a task that gives itself none
    repository: GitSource | None = None

    def below(self, path: PurePosixPath) -> Location:
        folder = (self.path / path).resolve()
        if self.repository is None:
            return Location(path=folder, source=str(folder), name=folder.name)
        source = f"{self.source}{'/' if '#' in self.source else '#'}{path}"
        return replace(self, path=folder, source=source, name=folder.name)


def task_file(folder: Path) -> Path | None:
    return next((folder / name for name in _TASK_FILES if (folder / name).is_file()), None)


def is_remote(repo: str) -> bool:
    return bool(re.match(r"[a-z+]+://|[\w.-]+@[\w.-]+:", repo))


def locate(source: str, relative_to: Path) -> Location:
    scheme, _, rest = source.partition("://")
    if scheme.lower() == "bundled":
        return _bundled(rest.strip("/"))
    if scheme.lower() == "local":
        return _local(rest, _nearest_parent_with(rest, relative_to))
    if match := _GITHUB.fullmatch(source):
        return _on_github(match)
    if match := _GIT.fullmatch(source):
        repo = re.sub("^git://", "https://", match["repo"])
        return in_repository(repo, match["ref"], match["inside"])
    if is_remote(source):
        raise BadInput(
            f"Cannot read the source {quote(without_logins(source))}.",
            cure="Write a git source as https://host/repo.git@ref#folder.",
        )
    # A bare name is the bundled task even beside a folder of that name: `./name` is the folder.
    is_bare = not re.search(r"[/\\]|^[.~]", source)
    if is_bare and (find(source, bundled_tasks()) or not user_path(source, relative_to).exists()):
        return _bundled(source)
    return _local(source, relative_to)


def _bundled(name: str) -> Location:
    found = find(name, bundled_tasks())
    if found is None:
        raise unknown(
            "task", name, bundled_tasks(), cure="A task's folder or a git source works too."
        )
    return Location(path=bundled_tasks()[found].folder, source=found, name=found)


def _local(text: str, relative_to: Path) -> Location:
    folder = user_path(text, relative_to)
    if folder.name in (*_TASK_FILES, HARBOR_FILE):
        folder = folder.parent
    if not folder.is_dir():
        raise BadInput(
            f"Unknown task {quote(text)}: there is no folder {folder}.",
            cure="Correct the path, or write a task with `retort tasks new`.",
        )
    return Location(path=folder, source=str(folder), name=folder.name)


def _nearest_parent_with(text: str, folder: Path) -> Path:
    """adrianco/retort's `local://` paths often start at the project's root, above the file."""
    parents = (folder, *folder.absolute().parents)
    return next((parent for parent in parents if user_path(text, parent).is_dir()), folder)


def _on_github(match: re.Match[str]) -> Location:
    for task in bundled_tasks().values():
        if f"github://{match['repo'].lower()}" in task.replaces and not match["ref"]:
            return _bundled(task.name)
    return in_repository(f"https://github.com/{match['repo']}", match["ref"], match["inside"])


def in_repository(repo: str, ref: str | None, inside: str | None) -> Location:
    commit = pin(repo, ref or "HEAD")
    root = checkout(repo, commit).resolve()
    inside = (inside or "").strip("/")
    path = user_path(f"./{inside}", root)
    if not path.is_relative_to(root) or not path.exists():
        raise BadInput(
            f"{without_logins(repo)} has no {quote(inside)} at {commit[:12]}.",
            cure="Name a task's folder in it, or a file that is the prompt.",
        )
    repo_name = re.split("[/:]", repo.rstrip("/"))[-1].removesuffix(".git")
    return Location(
        path=path,
        source=f"{without_logins(repo)}@{commit}" + (f"#{inside}" if inside else ""),
        name=path.name if inside and path.is_dir() else repo_name,
        repository=GitSource(repo=repo, commit=commit),
    )
