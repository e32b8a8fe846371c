"""Where a task's answer is published: what the task says, and what its seed tells."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from pytest_retort.agents.logs.files import read_untrusted
from pytest_retort.git import users_git
from pytest_retort.values.task import Task, Upstream

_NAME = r"name\s*=\s*[\"']?([\w.-]+)"
_IN_SECTION = r"(?m)^\[{}\]\s*\n(?:(?!\[).*\n)*?\s*" + _NAME
# By manifest, where it gives the package's name.
MANIFESTS = {
    "pyproject.toml": _IN_SECTION.format(r"(?:project|tool\.poetry)"),
    "setup.cfg": _IN_SECTION.format("metadata"),
    "setup.py": r"setup\((?s:.*?)\bname\s*=\s*[\"']([\w.-]+)",
    "package.json": r'\A(?:[^{]*\{)(?:[^{}]|\{[^{}]*\})*?"name"\s*:\s*"([^"]+)"',
    "Cargo.toml": _IN_SECTION.format("package"),
    "go.mod": r"(?m)^module\s+(\S+)",
    "pom.xml": r"\A(?s:.*</parent>)?(?s:.*?)<artifactId>([\w.-]+)",
}


def upstream_of(task: Task, seed: Path) -> Upstream:
    """`seed` holds the files as the agent got them."""
    given = task.upstream
    return Upstream(
        repos=given.repos or tuple(_repos(task)),
        packages=given.packages or tuple(dict.fromkeys(_packages(seed, task.workdir))),
    )


def _repos(task: Task) -> Iterator[str]:
    if task.repository is None:
        return
    yield (repo := task.repository.repo)
    if repo.startswith("/") and Path(repo).is_dir():
        remotes = users_git("-C", repo, "config", "--local", "--get-regexp", r"^remote\..*\.url$")
        yield from (line.partition(" ")[2] for line in remotes.stdout.splitlines())


def _packages(seed: Path, workdir: str) -> Iterator[str]:
    """Its own, and those of the members of a workspace."""
    for folder in (seed, seed / workdir, *seed.glob("crates/*"), *seed.glob("packages/*")):
        for name, pattern in MANIFESTS.items():
            text = read_untrusted(folder / name).decode(errors="replace").removeprefix("\ufeff")
            if found := re.search(pattern, text):
                yield found[1]
