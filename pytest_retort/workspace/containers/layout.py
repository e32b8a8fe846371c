"""A container that lives through agent and verifier, and the ways into it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Self

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.protocol import Box, BoxSpec, Sandbox
from pytest_retort.sandboxes.task_container import Image, RunsContainers, TaskContainer
from pytest_retort.workspace.layout import Workspace
from pytest_retort.workspace.seal import replaced

SHELL_SECONDS = 600
# The name of each process but this shell and our supervisor, by the shell's own commands alone.
LIST_PROCESSES = """
read -r ours </proc/1/comm
for each in /proc/[0-9]*; do
    [ "$each" != /proc/$$ ] && read -r name <"$each/comm" && [ "$name" != "$ours" ] && echo "$name"
done 2>/dev/null
true
"""


class SameContainer(Sandbox):
    """Each box that it opens is a way into one container."""

    seals = True

    def __init__(self, name: str, container: TaskContainer, user: str | None) -> None:
        self.name, self._container, self._user = name, container, user

    def open(self, spec: BoxSpec) -> Box:
        return self._container.open(spec, user=self._user)


@dataclass(frozen=True, kw_only=True)
class ContainerWorkspace(Workspace):
    """`path` is on this machine, and holds the changed files once the agent has ended."""

    container: TaskContainer
    engine: RunsContainers
    image: Image
    started_with: tuple[str, ...] = ()  # the processes of the image's entry point
    was_stopped: bool = False  # since the agent worked in it

    @property
    def folder(self) -> PurePosixPath:
        """The working folder, in the container."""
        return PurePosixPath(self.spec.cwd)

    def acting_as(self, user: str | None) -> Self:
        return replace(self, sandbox=SameContainer(self.sandbox.name, self.container, user))

    def without_keys(self, env: Mapping[str, str]) -> dict[str, str]:
        """Under a seal. The agent's programs can read the variables of any process here."""
        return replaced(env, self.seal.stand_ins if self.seal else {})

    def open_directly(self, cwd: Path, user: str | None = None) -> Box:
        """With no proxy, so under a seal it reaches nothing."""
        spec = replace(self.spec, cwd=cwd, env=self.without_keys(self.spec.env), mounts=())
        return self.container.open(spec, user=user)

    def shell(self, script: str, *args: object, user: str | None = "0", input: bytes = b"") -> str:
        """Run a script of our own, and return what it printed."""
        with self.open_directly(Path("/"), user) as box:
            words = ["sh", "-c", script, "sh", *map(str, args)]
            result = box.run(words, input=input, timeout=SHELL_SECONDS)
        if result.returncode:
            said = (result.stderr or result.stdout).strip()[-1000:]
            raise BenchError(f"a step in the container exited with {result.returncode}: {said}")
        return result.stdout

    def left_running(self) -> list[str]:
        """The names of the programs that run now, and did not before the agent."""
        running = Counter(self.shell(LIST_PROCESSES).splitlines())
        return sorted(running - Counter(self.started_with))
