"""What an agent is asked to do, and how that is checked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pytest_retort.errors import Place
from pytest_retort.values.container import ContainerTask
from pytest_retort.values.network import Network


@dataclass(frozen=True, kw_only=True)
class GitSource:
    """Outside material at a pinned commit. Without `paths`, the whole tree."""

    repo: str
    commit: str
    paths: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Upstream:
    """Where a task's answer is published."""

    repos: tuple[str, ...] = ()  # URLs, or owner/name
    packages: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Dependencies:
    """Install what the seed's manifests and lock file ask for."""

    tool: str
    date: str | None = None  # what no lock file pins is installed as it was on this day


@dataclass(frozen=True, kw_only=True)
class Service:
    """A server that a cell needs, such as a database. Both commands are shell lines."""

    name: str
    command: str
    ready: str
    timeout_seconds: float = 60


@dataclass(frozen=True, kw_only=True)
class Requirement:
    """One thing that must be true. With no checks and no hidden tests, the judge decides it."""

    id: str
    text: str
    how_to_verify: str = ""
    checks: tuple[str, ...] = ()  # "test_api.py::test_create", without parameters
    hidden_tests: tuple[str, ...] = ()  # ids as the language's runner reports them


@dataclass(frozen=True, kw_only=True)
class Edit:
    """Replace the one occurrence of `old` in a file."""

    file: str
    old: str
    new: str


@dataclass(frozen=True, kw_only=True)
class Solution:
    """A known answer to a task: its base, then its own files, then `edits` and `remove`."""

    name: str
    description: str = ""
    languages: tuple[str, ...] = ()
    base: str | None = None
    edits: tuple[Edit, ...] = ()
    remove: tuple[str, ...] = ()
    fails: tuple[str, ...] = ()  # requirement ids, "own-tests" or "seed-tests"; none when right


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    prompt: str
    folder: Path
    source: str = ""  # loads this task again: a bundled name, an absolute folder or a git source
    description: str = ""
    tags: tuple[str, ...] = ()
    # What its tests demand and its prompt does not say. In a suite it waits until that is mended.
    unstated: tuple[str, ...] = ()
    not_demanded: tuple[str, ...] = ()  # findings of the fairness check that its author overrules
    mined_from: str | None = None  # the commit that it was made from
    # Empty when the task has no REQUIREMENTS.json: each check and hidden test is then one.
    requirements: tuple[Requirement, ...] = ()
    languages: tuple[str, ...] = ()  # empty: any
    timeout_minutes: float | None = None
    max_turns: int | None = None
    own_tests: Literal["required", "optional", "ignored"] = "required"  # ignored: an exercise's
    show_test_output: bool = False  # to a second try
    dependencies: Dependencies | None = None
    setup: str | None = None
    test: str | None = None
    test_timeout_minutes: float | None = None  # for one run of the tests
    leave_out: tuple[str, ...] = ()  # ids of seed or hidden tests that never count against the work
    workdir: str = "."
    env: Mapping[str, str] = field(default_factory=dict)
    pass_env: tuple[str, ...] = ()
    services: tuple[Service, ...] = ()
    image: str | None = None
    container: ContainerTask | None = None  # then it is done, and verified, in there
    network: Network | None = None  # its wish
    network_is_implied: bool = False  # by its kind: the first release ran it on an open one
    upstream: Upstream = Upstream()
    repository: GitSource | None = None  # laid down first, then `seed_folder`
    repository_folder: Path | None = None  # from --retort-source: used instead of a clone
    source_option: str = field(default="--retort-source", compare=False)  # as messages name it
    seed_folder: Path | None = None
    dependencies_folder: Path | None = None  # manifests that replace the seed's while installing
    checks_folder: Path | None = None
    hidden_tests_folder: Path | None = None
    solutions_folder: Path | None = None
    solutions: Mapping[str, Solution] = field(default_factory=dict)
    base_folders: tuple[Path, ...] = ()  # of the tasks that it extends, nearest first
    requirement_places: Mapping[str, Place] = field(default_factory=dict)  # by id, for messages
    notes: tuple[str, ...] = ()  # for the header
