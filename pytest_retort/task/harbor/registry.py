"""Harbor's registry.json: datasets, each a list of tasks in repositories or folders."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from pytest_retort.errors import BadInput, Place
from pytest_retort.task.links import check_link
from pytest_retort.task.listing import Listing
from pytest_retort.task.sources import Location, in_repository, is_remote
from pytest_retort.userfiles.names import unknown
from pytest_retort.userfiles.node import Node, user_path


@dataclass(frozen=True, kw_only=True)
class Listed:
    """A task of a dataset. Nothing is cloned until it is located."""

    name: str
    path: str
    repo: str | None
    commit: str | None
    holder: Location  # of the registry

    def locate(self) -> Location:
        if self.repo:
            is_local = not is_remote(self.repo)
            repo = str(self._local(self.repo)) if is_local else self.repo
            return replace(in_repository(repo, self.commit, self.path), name=self.name)
        folder = self._local(self.path)
        if not folder.is_dir():
            raise BadInput(f"There is no folder {folder}.", cure="Correct its `path`.")
        return Location(path=folder, source=str(folder), name=self.name)

    def _local(self, text: str) -> Path:
        path = user_path(text, self.holder.path)
        if self.holder.repository:  # a stranger's list must not name the user's files
            check_link(path, self.holder.path)
        return path


def read_registry(listing: Listing) -> list[Listed]:
    """The tasks of the dataset that `FILE#name@version` names, or of the only one."""
    named = {
        f"{entry.get('name')}@{entry.get('version', '')}".rstrip("@"): (entry, place)
        for entry, place in listing.entries
    }
    dataset, place = named[_chosen(list(named), listing)]
    try:
        listed = [_listed(task, listing.holder, place) for task in dataset["tasks"]]
    except (AttributeError, LookupError, TypeError):
        listed = []
    if not listed:
        cure = "It needs `tasks`, each with a `name` and a `path`."
        raise BadInput("The tasks of this dataset cannot be read.", cure=cure, place=place)
    return listed


def _chosen(names: list[str], listing: Listing) -> str:
    wanted, place = listing.choice, Place(listing.file)
    fitting = [name for name in names if wanted in (None, name, name.partition("@")[0])]
    if wanted and not fitting:
        raise unknown("dataset", wanted, names, place=place)
    if len(fitting) > 1:
        raise BadInput(
            f"This registry has {len(fitting)} such datasets: {', '.join(fitting[:20])}.",
            cure=f"Name one, as in {listing.file.name}#{fitting[0]}.",
            place=place,
        )
    return fitting[0]


def _listed(task: dict[str, str], holder: Location, place: Place) -> Listed:
    def text(key: str) -> str | None:
        return task[key].strip() if task.get(key) is not None else None

    return Listed(
        name=Node(task["name"].strip(), place, "A task's name").label(),
        path=task["path"].strip(),
        repo=text("git_url"),
        commit=text("git_commit_id"),
        holder=holder,
    )
