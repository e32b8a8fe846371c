"""Reading one commit of a repository: its message, and the trees before and after it."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_retort.errors import BadInput, without_logins
from pytest_retort.git import users_git
from pytest_retort.task.checkout import checkout
from pytest_retort.task.sources import is_remote

TRAILER = re.compile(r"^([A-Z]\w*(-\w+)*-[Bb]y|Change-Id): .*$", re.MULTILINE)


@dataclass(frozen=True, kw_only=True)
class Commit:
    repo: str
    id: str
    parent: str  # the first, for a merge
    message: str
    before: Path
    after: Path


def read_commit(repo: str, revision: str, paths: Sequence[str] = ()) -> Commit:
    if is_remote(repo):
        with tempfile.TemporaryDirectory(prefix="retort-") as clone:
            _git(f"Cannot clone {repo}", "clone", "--bare", "--filter=tree:0", "--", repo, clone)
            entry = _log_entry(repo, clone, revision)
    else:
        folder = str(Path(repo).expanduser())
        repo = _git(f"Cannot read {repo}", "-C", folder, "rev-parse", "--absolute-git-dir")
        top = users_git("-C", folder, "rev-parse", "--show-toplevel")
        repo = top.stdout.strip() or repo
        entry = _log_entry(repo, repo, revision)
    ids, _, message = entry.partition("\n")
    commit, *parents = ids.split()
    if not parents:
        raise BadInput(
            f"The commit {commit[:10]} has no parent to be the seed.", cure="Choose a later one."
        )
    return Commit(
        repo=repo,
        id=commit,
        parent=parents[0],
        message=TRAILER.sub("", message).strip(),
        before=checkout(repo, parents[0], paths),
        after=checkout(repo, commit, paths),
    )


def _log_entry(repo: str, folder: str, revision: str) -> str:
    show = ["log", "-1", "--no-show-signature", "--format=%H %P%n%B", "--end-of-options"]
    return _git(f"{repo} has no commit {revision!r}", "-C", folder, *show, revision, "--")


def _git(trouble: str, *args: str) -> str:
    result = users_git(*args)
    if result.returncode or not (result.stdout or "clone" in args):
        said = result.stderr.strip().partition("\n")[0].rstrip(".")
        raise BadInput(without_logins(f"{trouble}: {said}."), cure="Check its spelling.")
    return result.stdout.strip()
