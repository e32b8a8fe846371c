"""Bare repositories of our own in the cache, through which every outside repository is read.

None of the outside repository's settings apply in them, so its hooks and filters never run.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pytest_retort.digests import digest
from pytest_retort.errors import BenchError, without_logins
from pytest_retort.git import plain_git, users_git
from pytest_retort.locks import hold, use
from pytest_retort.process import Finished
from pytest_retort.trees import remove

REMOTE_HEAD = "refs/retort/HEAD"
BRANCHES = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")


class GitFailed(BenchError):
    """Its message is what git said."""


def cache_root() -> Path:
    """From now on `retort clean` leaves it alone, for as long as this process lives."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pytest-retort"
    folder = Path(os.environ.get("RETORT_CACHE") or usual).expanduser().absolute()
    use(folder)
    return folder


def output_of(result: Finished) -> str:
    """Raises GitFailed."""
    if result.returncode:
        said = "it did not end" if result.timed_out else " ".join(result.stderr.split())[-400:]
        raise GitFailed(without_logins(said.rstrip(".")))
    return os.fsdecode(result.stdout_bytes)


@dataclass(frozen=True)
class GitStore:
    folder: Path

    def git(self, *args: str, input: bytes | None = None) -> str:
        """Raises GitFailed."""
        return output_of(plain_git("--git-dir=.", *args, cwd=self.folder, input=input))

    def has(self, commit: str) -> bool:
        asked = f"{commit}^{{tree}}\n".encode()
        return " tree " in self.git("cat-file", "--batch-check", input=asked)

    @property
    def is_shallow(self) -> bool:
        return (self.folder / "shallow").exists()

    def extract(self, commit: str, paths: Sequence[str], target: Path) -> None:
        """Write the commit's files into a new folder."""
        target.mkdir(parents=True)
        index = target.with_name(f"{target.name}.index")
        places = [f"--git-dir={self.folder}", f"--work-tree={target}"]
        write = ["checkout", "--quiet", "--", *paths] if paths else ["checkout-index", "--all"]
        try:
            for step in (["read-tree", f"{commit}^{{commit}}"], write):
                output_of(plain_git(*places, *step, cwd=target, index=index))
        finally:
            index.unlink(missing_ok=True)


def local_store(repo: Path) -> GitStore:
    """It borrows the objects of a repository on this machine, and has no refs."""
    asked = ["rev-parse", "--path-format=absolute", "--git-common-dir", "--show-object-format"]
    common, hashes = output_of(users_git("-C", repo, *asked)).splitlines()
    folder = _place("local", common, hashes)
    with _locked(folder):
        if not folder.is_dir():
            draft = _new_draft(folder, hashes)
            (draft / "objects/info/alternates").write_bytes(os.fsencode(f"{common}/objects\n"))
            (draft / "shallow").symlink_to(Path(common, "shallow"))
            draft.rename(folder)
    return GitStore(folder)


def store_with(repo: str, commit: str) -> GitStore:
    """A remote is asked for one commit the first time, and for all its history the second."""
    if Path(repo).is_dir():
        return local_store(Path(repo))
    for clone in known_clones(repo):
        if (clone / "HEAD").exists() and (store := local_store(clone)).has(commit):
            return store
    folder = _place("remote", repo)
    with _locked(folder):
        store = _remote_store(folder, "sha256" if len(commit) == 64 else "sha1")
        one = f"+{commit}:refs/retort/{commit}"
        is_new = not store.git("for-each-ref", "--count=1")
        for wanted in (["--depth=1", one] if is_new else BRANCHES, [one], ["+refs/*:refs/all/*"]):
            if store.has(commit):
                return store
            # A short id, or a server that gives out only what a ref names, needs the last.
            result = _fetch(store, repo, wanted)
        output_of(result)
    return store


def mirror(url: str) -> GitStore:
    """With the remote's branches, tags and HEAD as they are now."""
    folder = _place("remote", url)
    with _locked(folder):
        store = _remote_store(folder, "sha1")
        output_of(_fetch(store, url, [*BRANCHES, f"+HEAD:{REMOTE_HEAD}"]))
    return store


def remember_clone(url: str, git_folder: Path) -> None:
    """Commits of `url` will be looked for there before anything is fetched."""
    folder = _place("clones", url)
    folder.mkdir(parents=True, exist_ok=True)
    link = folder / digest(git_folder)
    with _locked(folder):
        if not link.is_symlink():
            link.symlink_to(git_folder)


def known_clones(url: str) -> list[Path]:
    """Their git folders."""
    return [link.readlink() for link in sorted(_place("clones", url).glob("*"))]


def _fetch(store: GitStore, url: str, wanted: Sequence[str]) -> Finished:
    options = [word for word in wanted if word.startswith("--")]
    if store.is_shallow and not options:
        options = ["--unshallow"]
    refs = [word for word in wanted if word not in options]
    return users_git(f"--git-dir={store.folder}", "fetch", "--quiet", *options, "--", url, *refs)


def _remote_store(folder: Path, hashes: str) -> GitStore:
    if not folder.is_dir():
        draft = _new_draft(folder, hashes)
        (draft / "HEAD").write_text(f"ref: {REMOTE_HEAD}\n")
        draft.rename(folder)
    for stale in (*folder.glob("*.lock"), *folder.glob("refs/**/*.lock")):  # of a killed fetch
        stale.unlink()
    return GitStore(folder)


def _new_draft(folder: Path, hashes: str) -> Path:
    draft = folder.with_suffix(".partial")
    remove(draft)
    options = ["--quiet", "--bare", "--template=", f"--object-format={hashes}"]
    output_of(plain_git("init", *options, draft, cwd=folder.parent))
    return draft


def _place(*names: str) -> Path:
    return cache_root() / "repositories" / digest(*names)


def _locked(folder: Path) -> IO[str]:
    return hold(folder.with_suffix(".lock"))
