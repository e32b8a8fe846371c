"""What the header says of the network, and the demands that are refused before anything starts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_retort.agents.gateway.access import Direct
from pytest_retort.errors import BadInput, BenchError, Place
from pytest_retort.reports.figures import listing, plural
from pytest_retort.running.registry import Registry
from pytest_retort.values.cell import Cell
from pytest_retort.values.network import Network
from pytest_retort.workspace.seal import is_unsealed, network_in_force

MEANINGS = {
    "packages": "agents reach their model and your package indexes",
    "sealed": "agents reach their model",
}


def network_lines(
    cells: Sequence[Cell], registry: Registry, matrix: Path, *, remote: bool
) -> list[str]:
    """Nothing where all is open. Raises BadInput."""
    tasks: dict[Network, list[str]] = defaultdict(list)
    unsealed: dict[str, list[str]] = defaultdict(list)  # by cause
    by_task = {cell.task.name: cell for cell in cells if cell.network or cell.task.network}
    for name, cell in by_task.items():
        try:
            sandbox = registry.sandbox_for(cell)
        except BenchError:
            continue  # the sandbox's own line tells of that
        try:
            network = network_in_force(cell, sandbox)
        except BenchError as error:
            if remote and cell.sandbox.name == "auto":  # the workers' machines may do better
                continue
            raise BadInput(str(error), place=Place(matrix)) from None
        if not network.is_open:
            tasks[network].append(name)
        if is_unsealed(cell, network):
            own = f"`network: {network.mode}` beats" if cell.network else None
            unsealed[own or f"the sandbox {sandbox.name} cannot meet"].append(name)
    every = len({cell.task.name for cell in cells})
    lines = [_mode_line(network, names, every) for network, names in tasks.items()]
    lines += [
        f"network: warning: {cause} the wish of {plural(len(names), 'task')} for a seal "
        f"({listing(names, 3)}), so their runs are marked unsealed"
        for cause, names in unsealed.items()
    ]
    sealed = {name for names in tasks.values() for name in names}
    stacks = {(cell.agent, cell.model): cell for cell in cells if cell.task.name in sealed}
    lines += [line for cell in stacks.values() for line in _agent_lines(cell, registry)]
    return list(dict.fromkeys(lines))


def _mode_line(network: Network, tasks: Sequence[str], every: int) -> str:
    scope = "" if len(tasks) == every else f" for {plural(len(tasks), 'task')}"
    also = f", {', '.join(map(str, network.allow))}" if network.allow else ""
    return f"network: {network.mode}{scope}: {MEANINGS[network.mode]}{also}, and nothing else"


def _agent_lines(cell: Cell, registry: Registry) -> Iterator[str]:
    agent = registry.agent_for(cell)
    access, readiness = agent.model_access(cell), agent.inspect(cell)
    if not isinstance(access, Direct) or readiness.login_problem or not readiness.calls_model:
        return
    cure = (
        "; `api` in its profile would put it behind the gateway" if "api" in agent.options else ""
    )
    if access.hosts:
        yield (
            f"agent {cell.agent}: its credential is inside the box, since it cannot go through "
            f"the gateway; it may reach {', '.join(map(str, access.hosts))}{cure}"
        )
    else:
        yield (
            f"agent {cell.agent}: it reaches no model but by `allow`, and any credential that it "
            f"is given is inside the box{cure}"
        )
