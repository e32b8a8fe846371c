"""The fingerprint of a cell's setup, part by part. It is stored under the name `bench`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import asdict
from typing import cast

from pytest_retort.agents.driving.environment import SCRIPTED_MODEL
from pytest_retort.digests import digest, file_digest
from pytest_retort.running.registry import Registry
from pytest_retort.values.cell import Cell
from pytest_retort.values.container import ContainerTask
from pytest_retort.values.network import Mode, Network, parse_host
from pytest_retort.values.run import Launch
from pytest_retort.values.task import Task
from pytest_retort.workspace.copying import folder_digest, tree_files
from pytest_retort.workspace.sources import material_files

PART_NAMES = {
    "task": "the task's text or settings",
    "seed": "the task's seed",
    "prompt": "the prompt",
    "profile": "the agent's profile",
    "tooling": "the tooling's files",
    "limits": "the limits",
    "sandbox": "the sandbox",
    "network": "the network",
    "scripted_model": "whether the model is the scripted one",
}


class Fingerprints:
    """Reads each task's and tool's files once, however many cells share them."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._tasks: dict[str, dict[str, str]] = {}
        self._tools: dict[str, str] = {}
        self._scoring: dict[str, Mapping[str, str]] = {}

    def launch(self, cell: Cell, sandbox: str) -> dict[str, str]:
        task, profile = cell.task, cell.profile
        if task.name not in self._tasks:
            self._tasks[task.name] = {"task": _task_digest(task), "seed": _seed_digest(task)}
        if cell.tooling not in self._tools:
            self._tools[cell.tooling] = digest(self._registry.tool_for(cell).fingerprint())
        return {
            **self._tasks[task.name],
            "prompt": digest(cell.prompt_text),
            "profile": digest(
                [profile.kind, cell.model, profile.base_url, profile.auth, profile.prepare],
                [profile.env, profile.pass_env, profile.options],
            ),
            "tooling": self._tools[cell.tooling],
            "limits": digest([limit and float(limit) for limit in asdict(cell.limits).values()]),
            "sandbox": digest(asdict(cell.sandbox) | {"name": sandbox}, task.image),
            "scripted_model": "yes" if SCRIPTED_MODEL in os.environ else "no",
            **self._network(cell, sandbox),
        }

    def _network(self, cell: Cell, sandbox: str) -> dict[str, str]:
        """No part where it is open, as it always was in the first release."""
        chosen = self._registry.sandboxes.get(sandbox)
        network = cell.network or (cell.task.network if chosen is None or chosen.seals else None)
        if network is None or network.is_open:
            return {}
        return {"network": " ".join([network.mode, *map(str, network.allow)])}

    def scoring(self, cell: Cell) -> Mapping[str, str]:
        if cell.task.name not in self._scoring:
            self._scoring[cell.task.name] = self._registry.scorer_for(cell).fingerprint(cell)
        return self._scoring[cell.task.name]


def network_of(launch: Launch) -> Network:
    """As its agent had it, whatever the matrix says now."""
    allow = tuple(map(parse_host, launch.bench.get("network", "").split()[1:]))
    return Network(mode=cast("Mode", launch.network), allow=allow)


def _task_digest(task: Task) -> str:
    return digest(
        [task.prompt, task.own_tests, task.setup, task.test, task.workdir],
        [task.env, task.pass_env, [asdict(service) for service in task.services]],
        *(["show_test_output"] if task.show_test_output else []),
        *([asdict(task.dependencies)] if task.dependencies else []),
        *([_container_settings(task.container)] if task.container else []),
    )


def _container_settings(task: ContainerTask) -> list[object]:
    servers = [asdict(server) for server in task.mcp_servers]
    check = task.health_check and asdict(task.health_check)
    return [task.workdir, task.user, task.env, check, servers, task.skills_folder]


def _seed_digest(task: Task) -> str:
    parts: list[object] = []
    if folder := task.repository_folder:
        parts += [(file, file_digest(folder / file)) for file in material_files(task, folder)]
    elif task.repository:
        parts += [task.repository.commit, task.repository.paths]
    for seed in filter(None, [task.seed_folder, task.dependencies_folder]):
        parts += [(file, file_digest(seed / file)) for file in tree_files(seed)]
    if task.container:
        parts += map(
            folder_digest, filter(None, [task.container.image.folder, task.container.upload])
        )
    return digest(*parts)
