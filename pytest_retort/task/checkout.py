"""The cache of outside git repositories: each commit is cloned once, and is never changed."""

from __future__ import annotations

import functools
import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from pytest_retort.errors import BenchError, MissingProgram

_TIMEOUT_SECONDS = 1800
_FULL_COMMIT = re.compile(r"[0-9a-f]{40}")
_SHORT_COMMIT = re.compile(r"[0-9a-f]{7,39}")
# Set when we run inside a git hook. They would point git at the user's own repository.
_OF_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
_SETTINGS = ("core.autocrlf=false", f"core.hooksPath={os.devnull}", "gc.auto=0")


def cache_root() -> Path:
    if folder := os.environ.get("RETORT_CACHE"):
        return Path(folder).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pytest-retort"


def checkout(repo: str, commit: str, paths: Sequence[str] = ()) -> Path:
    """A folder with the files of `commit` (or a branch, a tag, HEAD), and no .git. Only read it."""
    from filelock import FileLock

    commit = pin(repo, commit)
    digest = hashlib.sha256("\0".join([repo, commit, *sorted(paths)]).encode()).hexdigest()
    folder = cache_root() / "git" / digest[:24]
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
    raise BenchError(f"{without_password(repo)} has no branch or tag {ref!r}. Check its spelling.")


def without_password(text: str) -> str:
    return re.sub(r"(https?://)[^/@\s]+@", r"\1", text)


def _clone(repo: str, commit: str, paths: Sequence[str], folder: Path) -> None:
    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)  # left by a process that was killed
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
        shutil.rmtree(partial, ignore_errors=True)


def _git(repo: str, *args: str) -> str:
    env = {name: value for name, value in os.environ.items() if name not in _OF_ANOTHER_REPOSITORY}
    env |= {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never"}
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    try:
        done = subprocess.run(
            ["git", *settings, *args],
            env=env | {"GIT_ASKPASS": ""},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
            start_new_session=True,  # with no terminal, ssh cannot ask either
            check=False,
        )
    except FileNotFoundError:
        raise MissingProgram("git is not installed. Install it, and put it on PATH.") from None
    except subprocess.TimeoutExpired:
        reason = f"no end after {_TIMEOUT_SECONDS} s"
    else:
        if done.returncode == 0:
            return done.stdout
        reason = " ".join(done.stderr.split())[-400:]
    raise BenchError(
        without_password(f"Cannot clone {repo}: {reason.rstrip('.')}.")
        + " Check the address, the commit and your access, or give a local copy with"
        " --retort-source TASK=FOLDER."
    )
