"""A fresh container for each box, through the docker SDK."""

from __future__ import annotations

import sys
from contextlib import ExitStack

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.host.environment import prepare_folders
from pytest_retort.sandboxes.protocol import Box, BoxSpec, Sandbox
from pytest_retort.values.cell import SandboxSettings

# Each limit, and what `docker info` calls the engine's ability to enforce it.
LIMITS = {"memory_mb": "MemoryLimit", "cpus": "CpuCfsQuota", "processes": "PidsLimit"}


class Docker(Sandbox):
    name = "docker"

    def problem(self, settings: SandboxSettings) -> str | None:
        from pytest_retort.sandboxes.containers.engine import connect, engine_errors

        if sys.platform != "linux":
            return "It needs Linux: a Unix socket cannot be mounted into Docker's virtual machine."
        try:
            with connect() as api, engine_errors("describe itself"):
                engine, is_local = api.info(), api.base_url == "http+docker://localhost"
        except BenchError as error:
            return f"{error}. Start the engine, or set DOCKER_HOST to its socket."
        if not is_local:
            return "It needs an engine on this machine: set DOCKER_HOST to a unix:// address."
        for limit, ability in LIMITS.items():
            if getattr(settings, limit) and not engine.get(ability):
                return f"This engine cannot enforce {limit}. Set no such limit."
        return None

    def open(self, spec: BoxSpec) -> Box:
        from pytest_retort.sandboxes.containers.container import start_container
        from pytest_retort.sandboxes.containers.engine import connect, engine_errors, ready_image
        from pytest_retort.sandboxes.containers.plan import plan_for
        from pytest_retort.sandboxes.containers.relay import RelayedBox

        prepare_folders(spec)
        with ExitStack() as unless_opened:
            resources = unless_opened.enter_context(ExitStack())
            api = resources.enter_context(connect())
            image = ready_image(api, spec.settings)
            plan = plan_for(spec, image["Config"].get("Env") or ())
            with engine_errors("start a container"):
                control = start_container(api, image["Id"], spec, plan, resources)
            box = RelayedBox(control, resources, cwd=spec.cwd, env=plan.env, aliases=plan.aliases)
            for port in plan.ports:
                box.expose(port)
            unless_opened.pop_all()
        return box


def pytest_retort_sandboxes() -> list[Sandbox]:
    return [Docker()]
