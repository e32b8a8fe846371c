"""The cache of outside git repositories: each commit is cloned once, and is never changed."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Sequence
from pathlib import Path

from pytest_retort.digests import digest
from pytest_retort.errors import BenchError, without_logins
from pytest_retort.git import users_git
from pytest_retort.trees import remove

_FULL_COMMIT = re.compile(r"[0-9a-f]{40}")
_SHORT_COMMIT = re.compile(r"[0-9a-f]{7,39}")


def cache_root() -> Path:
    if folder := os.environ.get("RETORT_CACHE"):
        return Path(folder).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pytest-retort"


def checkout(repo: str, commit: str, paths: Sequence[str] = ()) -> Path:
    """A folder with the files of `commit` (or a branch, a tag, HEAD), and no .git. Only read it."""
    from filelock import FileLock

    commit = pin(repo, commit)
    folder = cache_root() / "git" / digest(repo, commit, sorted(paths))
    if folder.is_dir():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.is_dir():
                _clone(repo, commit, paths, folder)
    except OSError as error:
        raise BenchError(
            f"Cannot write to the cache: {error}. Set RETORT_CACHE to a folder with room."
        ) from None
    return folder


@functools.cache  # so that all of one process's cells get the same commit
def pin(repo: str, ref: str) -> str:
    """The commit that a branch, a tag or HEAD names now."""
    if _FULL_COMMIT.fullmatch(ref.lower()):
        return ref.lower()
    listing = _git(repo, "ls-remote", "--", repo, ref, f"{ref}^{{}}")
    commits = {name: commit for commit, name in map(str.split, listing.splitlines())}
    for name in (f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}", ref):
        if name in commits:
            return commits[name]
    if _SHORT_COMMIT.fullmatch(ref):
        return ref
    raise BenchError(f"{without_logins(repo)} has no branch or tag {ref!r}. Check its spelling.")


def _clone(repo: str, commit: str, paths: Sequence[str], folder: Path) -> None:
    partial = folder.with_suffix(".partial")
    remove(partial)  # left by a process that was killed
    tree = partial / "tree"
    tree.mkdir(parents=True)
    git = functools.partial(_git, repo, f"--git-dir={partial / 'git'}")
    try:
        git("init", "--quiet", "--bare")
        try:
            git("fetch", "--quiet", "--depth=1", "--", repo, commit)
        except BenchError:  # a short id, or a server that gives out only what a ref names
            git("fetch", "--quiet", "--", repo, "+refs/*:refs/remote/*")
        git(f"--work-tree={tree}", "read-tree", f"{commit}^{{commit}}")
        if paths:
            git(f"--work-tree={tree}", "--literal-pathspecs", "checkout", "--quiet", "--", *paths)
        else:
            git(f"--work-tree={tree}", "checkout-index", "--all")
        tree.rename(folder)
    finally:
        remove(partial)


def _git(repo: str, *args: str) -> str:
    result = users_git(*args)
    if not result.returncode:
        return result.stdout
    reason = "it did not end" if result.timed_out else " ".join(result.stderr.split())[-400:]
    raise BenchError(
        without_logins(f"Cannot clone {repo}: {reason.rstrip('.')}.")
        + " Check the address, the commit and your access, or give a local copy with"
        " --retort-source TASK=FOLDER."
    )
