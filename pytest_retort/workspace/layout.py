"""A provisioned workspace, and the ways into it."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from pytest_retort.languages.protocol import Language, Site
from pytest_retort.sandboxes.protocol import Box, BoxSpec, Mount, Sandbox
from pytest_retort.values.cell import McpServer
from pytest_retort.values.task import Service
from pytest_retort.workspace.seal import AgentWay, Seal
from pytest_retort.workspace.services import start_services

TOOLCHAIN = "toolchain"  # beside the work: a language's own state, such as a venv


@dataclass(frozen=True, kw_only=True)
class Workspace:
    path: Path  # the git repository that the agent works in
    prompt: str
    port: int
    baseline: Path  # the files as the agent got them; no box can see this copy
    language: Language
    sandbox: Sandbox
    spec: BoxSpec
    cache: Path
    workdir: str = "."
    services: tuple[Service, ...] = ()
    mcp_servers: tuple[McpServer, ...] = ()
    tooling_paths: tuple[str, ...] = ()  # kept out of the measures
    toolchain_version: str | None = None
    installed: Path | None = None  # see `Site.installed`
    seal: Seal | None = None  # None on an open network

    @contextmanager
    def open(
        self,
        *,
        mounts: Sequence[Mount] = (),
        env: Mapping[str, str] | None = None,
        agent: AgentWay | None = None,
    ) -> Iterator[Box]:
        """A fresh box around the work, with the task's services running anew.

        Under a seal, it reaches the package indexes alone, unless it is the `agent`'s.
        """
        spec = replace(
            self.spec, mounts=(*self.spec.mounts, *mounts), env={**self.spec.env, **(env or {})}
        )
        with (
            self.seal.open(self.sandbox, spec, agent)
            if self.seal
            else self.sandbox.open(spec) as box
        ):
            start_services(self.services, box, spec)
            yield box

    def is_tooling(self, file: PurePosixPath) -> bool:
        return any(file.is_relative_to(path) for path in self.tooling_paths)

    def scratch(self) -> Path:
        """A new empty folder outside the work that a box can write to."""
        return Path(tempfile.mkdtemp(dir=self.spec.tmp))

    def site(self, box: Box) -> Site:
        return Site(
            box=box,
            path=self.path / self.workdir,
            private=self.spec.root / TOOLCHAIN,
            cache=self.cache,
            installed=self.installed,
            scratch=self.scratch(),
        )
