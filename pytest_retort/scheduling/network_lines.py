"""What the header says of the network, and the demands that are refused before anything starts."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_retort.agents.gateway.access import Direct
from pytest_retort.errors import BadInput, BenchError, Place
from pytest_retort.network.pointing import DIRECT
from pytest_retort.network.rules import hosts_of
from pytest_retort.reports.figures import listing, plural
from pytest_retort.running.registry import Registry
from pytest_retort.values.cell import Cell
from pytest_retort.values.container import ContainerTask
from pytest_retort.values.network import OPEN, Network
from pytest_retort.workspace.seal import is_unsealed, network_in_force

MEANINGS = {
    "packages": "agents reach their model and your package indexes",
    "sealed": "agents reach their model",
}
_DOWNLOAD = re.compile(r"(?m)^[^#\n]*?\b(?:curl|wget|git clone)\b[^#\n]*?(https?://[\w.-]+)")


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
    lines += _verifier_lines(cells)
    return list(dict.fromkeys(lines))


def _verifier_lines(cells: Sequence[Cell]) -> Iterator[str]:
    """A verifier has the run's network, and under a seal the package indexes alone."""
    wider, narrower, hosts = [], [], set[str]()
    for name, cell in {cell.task.name: cell for cell in cells}.items():
        task, is_open = cell.task.container, (cell.network or cell.task.network or OPEN).is_open
        if task and is_open and task.verifier_network:
            wider.append(name)
        elif task and not is_open and (wanted := _hosts_of_verifier(task)):
            narrower.append(name)
            hosts |= wanted
    if wider:
        yield (
            f"network: the verifier's `network_mode` has no effect in {plural(len(wider), 'task')} "
            f"({listing(wider, 3)}): it has the agent's open network"
        )
    if narrower:
        yield (
            f"network: warning: scoring reaches only package indexes, but the verifier of "
            f"{plural(len(narrower), 'task')} ({listing(narrower, 3)}) names "
            f"{listing(sorted(hosts), 5)}; try `retort tasks verify --network MODE` before you pay"
        )


def _hosts_of_verifier(task: ContainerTask) -> set[str]:
    """Those that it is allowed by its task, or that its script plainly downloads from."""
    script = (task.verifier.folder / task.verifier.file).read_text(errors="replace")
    urls = [] if task.swebench_row else _DOWNLOAD.findall(script)  # a row's holds a patch
    hosts = (*hosts_of(urls), *(task.verifier_network or OPEN).allow)
    return {host.name for host in hosts if host.name not in DIRECT}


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
