"""Opens a cell's boxes with no route, behind a proxy of their own."""

from __future__ import annotations

import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.host.environment import prepare_folders
from pytest_retort.sandboxes.host.view import is_inside
from pytest_retort.sandboxes.protocol import Box, BoxSpec, Sandbox
from pytest_retort.values.cell import Cell
from pytest_retort.values.network import OPEN, Host, Network

if TYPE_CHECKING:
    from pytest_retort.network.upstream import Upstream
    from pytest_retort.workspace.indexes import Indexes

MOST_HOSTS = 200  # that are kept of a run's refusals
HOSTS_NAMED = 10  # in an error
LONGEST_SETTINGS = 2**20


def network_in_force(cell: Cell, sandbox: Sandbox) -> Network:
    """The matrix's demand, else the task's wish. Raises BenchError for a demand it cannot meet."""
    wanted = cell.network or cell.task.network or OPEN
    if wanted.is_open or sandbox.seals:
        return wanted
    if cell.network:
        raise BenchError(
            f"The sandbox {sandbox.name} cannot enforce `network: {wanted.mode}`. "
            "Use the sandbox bubblewrap or docker, or --retort-network=open."
        )
    return OPEN


def is_unsealed(cell: Cell, network: Network) -> bool:
    return cell.task.network is not None and network.is_wider_than(cell.task.network)


def seal_for(cell: Cell, sandbox: Sandbox, spec: BoxSpec) -> Seal | None:
    network = network_in_force(cell, sandbox)
    return None if network.is_open else Seal(network, sandbox, spec)


@dataclass(frozen=True, kw_only=True)
class AgentWay:
    """What an agent's box may reach, beside what `network` gives it."""

    hosts: tuple[Host, ...] = ()  # its gateway or its model, and its MCP servers
    env: Mapping[str, str] = field(default_factory=dict)  # a profile may name a proxy of its own


class Seal:
    def __init__(self, network: Network, sandbox: Sandbox, spec: BoxSpec) -> None:
        """A further box of `sandbox`, made like `spec`, tells what its package tools are set to."""
        self.network = network
        self.refused: Counter[str] = Counter()  # by "host:port", in all its boxes
        self.fault: Callable[[], str | None] = lambda: None  # of the newest box's proxy
        self.passed_listed: Callable[[], bool] = lambda: False  # likewise
        self.stand_ins: Mapping[str, str] = {}  # a secret, and what its boxes get in its place
        self.image_env: Mapping[str, str] = {}  # Java's options are added to, not replaced
        self._sandbox, self._spec = sandbox, spec

    @contextmanager
    def open(self, sandbox: Sandbox, spec: BoxSpec, agent: AgentWay | None) -> Iterator[Box]:
        """Without `agent`, a box that reaches the package indexes and nothing else."""
        from pytest_retort.network import pointing
        from pytest_retort.network.proxy import Proxy
        from pytest_retort.network.rules import LOOPBACK, Rules

        rules = Rules()
        indexes: tuple[Host, ...] = ()
        if agent:
            rules = Rules(allow=self.network.allow, own=agent.hosts)
        if agent and self.network.mode == "packages":
            for each in filter(None, [self._indexes, self._images_indexes]):
                each.prepare()
        if not agent or self.network.mode == "packages":
            rules, indexes = replace(rules, is_index=self._indexes.has), self._indexes.known()
            if self._images_indexes:
                rules = replace(rules, is_images_index=self._images_indexes.has)
        with Proxy(rules, self._upstream(agent.env if agent else {}), self._refuse) as proxy:
            self.fault, self.passed_listed = lambda: proxy.fault, lambda: proxy.passed_listed
            env = replaced(spec.env, self.stand_ins)
            env |= pointing.proxy_variables(
                proxy.port, {**self.image_env, **env}, pip_has_one=bool(self._tools_proxy)
            )
            prepare_folders(spec)
            _rewrite(spec, ".m2/settings.xml", lambda xml: pointing.maven_settings(xml, proxy.port))
            with sandbox.open(replace(spec, env=env, routed=False)) as box:
                hosts = (*rules.allow, *rules.own, *indexes)
                for port in {proxy.port, *(h.port for h in hosts if h.name in LOOPBACK)} - {0}:
                    box.expose(port)
                yield box
        if not agent:  # an agent's work is recorded first
            proxy.check()

    @cached_property
    def _indexes(self) -> Indexes:
        from pytest_retort.workspace.indexes import Indexes

        return Indexes(self._spec, self._upstream({}))

    @cached_property
    def _images_indexes(self) -> Indexes | None:
        from pytest_retort.workspace.indexes import Indexes

        has_image = self._sandbox.name != "bubblewrap"
        return Indexes(self._spec, self._upstream({}), self._sandbox) if has_image else None

    @cached_property
    def _tools_proxy(self) -> str | None:
        from pytest_retort.network.indexes import proxy_in
        from pytest_retort.workspace.indexes import all_settings_text

        return proxy_in({**os.environ, **self._spec.env}, all_settings_text())

    def _upstream(self, own: Mapping[str, str]) -> Upstream:
        from pytest_retort.network.upstream import Upstream

        last_resort = {"ALL_PROXY": self._tools_proxy or ""}
        return Upstream(last_resort, os.environ, self._spec.env, own)

    def _refuse(self, host: Host) -> None:
        if str(host) in self.refused or len(self.refused) < MOST_HOSTS:
            self.refused[str(host)] += 1


def refusals_from_now(seal: Seal | None) -> Callable[[], list[str]]:
    """Its result lists each "host:port" that has been refused since this call."""
    refused = seal.refused if seal else Counter()
    before = Counter(dict(refused))
    return lambda: sorted(Counter(dict(refused)) - before)


def replaced(env: Mapping[str, str], stand_ins: Mapping[str, str]) -> dict[str, str]:
    """The variables, with each secret in their values replaced."""
    for secret, stand_in in stand_ins.items():
        env = {name: value.replace(secret, stand_in) for name, value in env.items()}
    return dict(env)


def _rewrite(spec: BoxSpec, name: str, change: Callable[[str], str]) -> None:
    """An earlier box may have left anything in the home: a link that leads out, a pipe."""
    file = spec.home / name
    if not is_inside(file, spec.root) or not is_inside(file.parent, spec.root):
        return
    with suppress(FileExistsError, NotADirectoryError, IsADirectoryError, PermissionError):
        file.parent.mkdir(exist_ok=True)
        is_settings = file.is_file() and file.stat().st_size < LONGEST_SETTINGS
        old = file.read_text("latin-1") if is_settings else ""
        with tempfile.NamedTemporaryFile(
            "w", encoding="latin-1", dir=file.parent, delete=False
        ) as new:
            new.write(change(old))
        Path(new.name).replace(file)
