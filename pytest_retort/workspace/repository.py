"""The workspace's git repository: one commit, and none of the user's git settings."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from pytest_retort.errors import BenchError
from pytest_retort.git import plain_git

# An agent that commits should not pay a turn to learn that git has no identity.
IDENTITY = "[user]\n\tname = retort\n\temail = retort@localhost\n"


def init_repository(path: Path) -> None:
    _git(path, "init", "--quiet", "--template=", "--initial-branch=main")
    with (path / ".git" / "config").open("a") as config:
        config.write(IDENTITY)


def commit_files(path: Path, files: Iterable[PurePosixPath]) -> None:
    # Set-up may have committed, as `bd init` does; the agent is to find one commit.
    (path / ".git" / "refs" / "heads" / "main").unlink(missing_ok=True)
    listing = b"".join(os.fsencode(file) + b"\0" for file in files)
    _git(path, "update-index", "--add", "-z", "--stdin", input=listing)
    _git(path, "commit", "--quiet", "--allow-empty", "--no-verify", "--message=Start")


def _git(path: Path, *args: str, input: bytes | None = None) -> None:
    result = plain_git(*args, cwd=path, input=input)
    if result.returncode:
        raise BenchError(f"git {args[0]} failed in the workspace: {result.stderr.strip()}")
