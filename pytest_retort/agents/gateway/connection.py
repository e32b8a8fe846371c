"""Opens an agent's box with the network that its cell has, and runs the agent in it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_retort.agents.costs.prices import overrides_of, price_of
from pytest_retort.agents.driving.environment import (
    fill,
    profile_env,
    profile_problem,
    users_mcp_urls,
)
from pytest_retort.agents.driving.limits import USED_UP_BY_RETRIES, spent
from pytest_retort.agents.gateway.access import NO_KEY, Direct, ThroughGateway
from pytest_retort.agents.gateway.log import combined
from pytest_retort.agents.logs.credit import counts_a_reply, credited
from pytest_retort.agents.logs.errors import ended_by
from pytest_retort.agents.protocol import Agent, Job
from pytest_retort.errors import BenchError
from pytest_retort.network.pointing import is_proxy_variable
from pytest_retort.network.rules import hosts_of
from pytest_retort.sandboxes.protocol import Box, Mount
from pytest_retort.values.attempt import Attempt, Ending, Stop, Usage
from pytest_retort.values.cell import Cell
from pytest_retort.values.verdict import SCORED_ENDINGS
from pytest_retort.workspace.containers.archive import has_changed_anything
from pytest_retort.workspace.layout import Workspace
from pytest_retort.workspace.seal import HOSTS_NAMED, AgentWay, refusals_from_now, replaced

if TYPE_CHECKING:
    from pytest_retort.agents.gateway.meter import CellMeter
    from pytest_retort.network.gateway import Gateway

Progress = Callable[[Usage], Stop | None]


@dataclass(frozen=True, kw_only=True)
class Connection:
    agent: Agent
    job: Job  # with the cell and workspace as the agent is to see them
    gateway: Gateway | None = None
    meter: CellMeter | None = None

    def run(self, progress: Progress) -> Attempt:
        job, meter = self.job, self.meter
        refused = refusals_from_now(job.workspace.seal)
        if meter:
            meter.report, progress = progress, meter.progress
            job = replace(job, heard_at=lambda: meter.heard_at)
        attempt = self.agent.run(
            replace(job, progress=lambda usage: self._fault() or progress(usage))
        )
        if meter:
            meter.settle()
            attempt = _as_metered(attempt, meter, job.cell)
        if attempt.keyboard_interrupt:
            return attempt
        return ended_by(self._fault() or self._kept_from_its_model(attempt, refused()), attempt)

    def _kept_from_its_model(self, attempt: Attempt, refused: Sequence[str]) -> Stop | None:
        """It was refused hosts, shows no sign of a reply, and did nothing."""
        workspace, usage, seal = self.job.workspace, attempt.usage, self.job.workspace.seal
        if not (seal and refused and attempt.ending in SCORED_ENDINGS):
            return None
        if counts_a_reply(usage) or seal.passed_listed():
            return None
        if not self.agent.inspect(self.job.cell).calls_model or has_changed_anything(workspace):
            return None
        cure = "add its model's host to `allow` under `network`"
        if "api" in self.agent.options:
            wiring = "make it use the base URL that it gets" if self.gateway else "give it `api`"
            cure = f"{wiring}, or {cure}"
        hosts = ", ".join(refused[:HOSTS_NAMED])
        detail = f"it reached no model and changed nothing, and the seal refused it {hosts}: {cure}"
        return Stop(ending=Ending.BROKEN, detail=detail)

    def _fault(self) -> Stop | None:
        seal = self.job.workspace.seal
        fault = (seal and seal.fault()) or (self.gateway and self.gateway.fault)
        return Stop(ending=Ending.BROKEN, detail=fault) if fault else None


@contextmanager
def connected(
    agent: Agent, cell: Cell, workspace: Workspace, folder: Path, mounts: Sequence[Mount]
) -> Iterator[Connection]:
    """`folder` is the run's. On an open network, most agents get a plain box."""
    seal, access, own_env = workspace.seal, agent.model_access(cell), profile_env(cell.profile)
    withhold_keys(agent, cell, workspace)
    gateway, meter, env = None, None, {}
    hosts = access.hosts if isinstance(access, Direct) else ()
    with ExitStack() as stack:
        if isinstance(access, ThroughGateway) and (seal or access.always):
            gateway, meter = _gateway(access, cell, folder, sealed=seal is not None)
            stack.enter_context(gateway)
            cell, hosts = access.pointed(cell, gateway.url, gateway.token), hosts_of([gateway.url])
            workspace = _without_keys(workspace, access.stand_ins(gateway.token))
            if not seal:
                env = _past_the_users_proxy({**os.environ, **workspace.spec.env, **own_env})
        if seal:
            cell = _without_proxies(cell)
        elif env:
            cell = replace(cell, profile=replace(cell.profile, env={**cell.profile.env, **env}))
        hosts += hosts_of(users_mcp_urls(workspace))
        way = AgentWay(hosts=hosts, env=own_env)
        box: Box = stack.enter_context(workspace.open(mounts=mounts, agent=way))
        job = Job(cell=cell, workspace=workspace, box=box, folder=folder)
        yield Connection(agent=agent, job=job, gateway=gateway, meter=meter)


def withhold_keys(agent: Agent, cell: Cell, workspace: Workspace) -> None:
    """From every later box under its seal, though the task may ask for them."""
    if workspace.seal:
        workspace.seal.stand_ins = key_stand_ins(agent, cell)


def key_stand_ins(agent: Agent, cell: Cell) -> Mapping[str, str]:
    """By each key that the gateway keeps, what a sealed box gets in its place."""
    access = agent.model_access(cell)
    return access.stand_ins(NO_KEY) if isinstance(access, ThroughGateway) else {}


def _gateway(
    access: ThroughGateway, cell: Cell, folder: Path, *, sealed: bool
) -> tuple[Gateway, CellMeter]:
    from pytest_retort.agents.gateway.meter import CellMeter
    from pytest_retort.network.gateway import Gateway, ModelApi
    from pytest_retort.network.upstream import Upstream

    if problem := profile_problem(cell.profile):
        raise BenchError(problem)
    price_of(cell.model, overrides_of(cell))  # loads the price list, outside the clock
    model = ModelApi(api=access.api, url=access.base_url, headers=access.headers())
    meter, upstream = CellMeter(cell, folder), Upstream(os.environ, profile_env(cell.profile))
    return Gateway(model, upstream, meter, sealed=sealed), meter


def _without_keys(workspace: Workspace, stand_ins: Mapping[str, str]) -> Workspace:
    """A task or an MCP server may have asked for the key too."""
    servers = tuple(
        replace(server, env=replaced({k: fill(v) for k, v in server.env.items()}, stand_ins))
        for server in workspace.mcp_servers
    )
    spec = replace(workspace.spec, env=replaced(workspace.spec.env, stand_ins))
    return replace(workspace, spec=spec, mcp_servers=servers)


def _without_proxies(cell: Cell) -> Cell:
    """A profile's own proxy is beyond ours."""
    profile = cell.profile
    env = {name: value for name, value in profile.env.items() if not is_proxy_variable(name)}
    passed = tuple(name for name in profile.pass_env if not is_proxy_variable(name))
    return replace(cell, profile=replace(profile, env=env, pass_env=passed))


def _past_the_users_proxy(env: dict[str, str]) -> dict[str, str]:
    """Their proxy could not reach the gateway."""
    direct = ",".join(filter(None, [env.get("no_proxy") or env.get("NO_PROXY"), "127.0.0.1"]))
    return {"no_proxy": direct, "NO_PROXY": direct}


def _as_metered(attempt: Attempt, meter: CellMeter, cell: Cell) -> Attempt:
    own, metered = attempt.usage, meter.usage()
    attempt = replace(
        attempt, usage=combined(own, metered), gateway_usage=metered, logged_usage=own
    )
    if attempt.keyboard_interrupt:
        return attempt
    if meter.stop:  # the agent may have taken our refusal for the provider's
        return ended_by(meter.stop, replace(attempt, retry_at=None, model_only=False))
    if attempt.ending not in SCORED_ENDINGS:
        return attempt
    if attempt.ending == Ending.FINISHED:
        attempt = ended_by(spent(cell.limits, attempt.usage), attempt)
    if not own.main_models:  # its log, if it has one, does not follow the requests
        attempt = _judged_by_the_gateway(attempt, meter, cell)
    return attempt


def _judged_by_the_gateway(attempt: Attempt, meter: CellMeter, cell: Cell) -> Attempt:
    failure, was_answered = meter.failure, bool(meter.usage().turns)
    gave_up = attempt.ending == Ending.FINISHED or attempt.ending in USED_UP_BY_RETRIES
    # After a reply, a request that the provider finds wrong is the agent's own doing.
    if failure and gave_up and not (failure.ending == Ending.BROKEN and was_answered):
        return ended_by(failure, attempt)
    if not was_answered and attempt.exit_code and not attempt.usage.turns:
        attempt = replace(attempt, usage=replace(attempt.usage, turns=0))
    return credited(attempt, cell.model, shows_replies=False, hint=attempt.last_message[-300:])
