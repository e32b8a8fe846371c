"""No isolation: a clean environment and a thorough clean-up, with the user's own rights."""

from __future__ import annotations

import sys
from contextlib import ExitStack

from pytest_retort.sandboxes.host.box import SupervisedBox, child_supervisor
from pytest_retort.sandboxes.host.environment import machine_environment, prepare_folders
from pytest_retort.sandboxes.protocol import Box, BoxSpec, Sandbox


class Local(Sandbox):
    name = "local"
    isolates = False

    def __init__(self, *, linux_means: bool = sys.platform == "linux") -> None:
        self.linux_means = linux_means

    def open(self, spec: BoxSpec) -> Box:
        prepare_folders(spec)
        env = machine_environment(spec)
        # Java takes its home from the user database, not from HOME.
        if " " not in str(spec.home):
            env["MAVEN_OPTS"] = f"-Duser.home={spec.home} {env.get('MAVEN_OPTS', '')}".strip()
        resources = ExitStack()
        control = resources.enter_context(child_supervisor(linux_means=self.linux_means))
        return SupervisedBox(control, resources, cwd=spec.cwd, env=env)


def pytest_retort_sandboxes() -> list[Sandbox]:
    return [Local()]
