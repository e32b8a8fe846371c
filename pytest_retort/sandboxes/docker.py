"""Containers, through the engine's API: a fresh one for each box, or one for a whole task."""

from __future__ import annotations

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.containers.engine import KEPT_LABEL, RUN_LABEL, connect
from pytest_retort.sandboxes.containers.images import image_of
from pytest_retort.sandboxes.containers.kept import KeptContainer
from pytest_retort.sandboxes.containers.workspace_box import open_box
from pytest_retort.sandboxes.protocol import Box, BoxSpec, Sandbox
from pytest_retort.sandboxes.task_container import Image, RunsContainers, TaskContainer
from pytest_retort.values.cell import SandboxSettings
from pytest_retort.values.container import ImageSource

# Each limit, and what `docker info` calls the engine's ability to enforce it.
LIMITS = {"memory_mb": "MemoryLimit", "cpus": "CpuCfsQuota", "processes": "PidsLimit"}


class Docker(Sandbox, RunsContainers):
    name = "docker"
    seals = True

    def problem(self, settings: SandboxSettings) -> str | None:
        try:
            facts = connect().facts
        except BenchError as error:
            return f"{error}. Start the engine, or set DOCKER_HOST to its address."
        if facts.get("OSType") != "linux":
            return "This engine does not run Linux containers. Switch it to them."
        for limit, ability in LIMITS.items():
            if getattr(settings, limit) and not facts.get(ability):
                return f"This engine cannot enforce {limit}. Set no such limit."
        return None

    def open(self, spec: BoxSpec) -> Box:
        return open_box(connect(), spec)

    def ready_image(self, source: ImageSource) -> Image:
        return image_of(connect(), source)

    def create_container(self, spec: BoxSpec, image: Image) -> TaskContainer:
        return KeptContainer.create(connect(), spec, image)

    def kept_container(self, run_id: str) -> TaskContainer | None:
        return KeptContainer.find(connect(), run_id)

    def remove_container(self, run_id: str) -> None:
        connect().remove_containers(f"{RUN_LABEL}={run_id}", KEPT_LABEL)


def pytest_retort_sandboxes() -> list[Sandbox]:
    return [Docker()]
