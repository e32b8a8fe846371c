"""Containers of a task's image that nobody works in: to read its files, or to ask its tools."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from pytest_retort.sandboxes.protocol import Box, BoxSpec, Process, Sandbox
from pytest_retort.sandboxes.task_container import Image, RunsContainers, TaskContainer


@contextmanager
def fresh_container(engine: RunsContainers, image: Image, spec: BoxSpec) -> Iterator[TaskContainer]:
    spec = replace(spec, run_id=f"{spec.run_id}-fresh", routed=False)
    try:
        yield engine.create_container(spec, image)
    finally:
        engine.remove_container(spec.run_id)


class FreshContainers(Sandbox):
    """Each box is a container of its own, which goes when the box closes."""

    name, seals = "docker", True

    def __init__(self, engine: RunsContainers, image: Image) -> None:
        self._engine, self._image = engine, image

    def open(self, spec: BoxSpec) -> Box:
        with ExitStack() as stack:
            container = stack.enter_context(fresh_container(self._engine, self._image, spec))
            box = stack.enter_context(container.open(spec, user="0"))
            return _OnlyBox(box, stack.pop_all())


class _OnlyBox(Box):
    def __init__(self, box: Box, resources: ExitStack) -> None:
        self._box, self._resources = box, resources

    def start(
        self, args: Sequence[str], *, cwd: Path | None = None, env: Mapping[str, str] | None = None
    ) -> Process:
        return self._box.start(args, cwd=cwd, env=env)

    def which(self, program: str) -> str | None:
        return self._box.which(program)

    def reach(self, port: int) -> int:
        return self._box.reach(port)

    def expose(self, port: int) -> None:
        self._box.expose(port)

    def close(self) -> None:
        self._resources.close()
