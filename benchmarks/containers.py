"""A task's container against plain `docker` commands, and what a cached CLI adds to a start.

With the private engine of the tests, and for the CLIs that they use:
    scripts/docker-engine run scripts/hermetic python benchmarks/containers.py
Each figure is the median of the rounds, which take turns.
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath

from ratios import best_of, show

sys.path.insert(0, str(Path(__file__).parents[1]))

from pytest_retort.agents.claude_code import ClaudeCode
from pytest_retort.agents.codex import Codex
from pytest_retort.agents.driving.cli_agent import CliAgent
from pytest_retort.sandboxes.docker import Docker
from pytest_retort.sandboxes.protocol import ProgramMount
from pytest_retort.values.cell import SandboxSettings
from pytest_retort.values.container import ImageSource
from tests.support.agent_cells import cell_for
from tests.support.boxes import box_spec, write
from tests.support.docker_engine import BARE_IMAGE
from tests.support.programs import TOOLS

ROUNDS = 7
SCRIPTS = {"solution": "echo hello > /greeting", "tests": "mkdir /logs; cp /greeting /logs"}


def docker(*words: object) -> None:
    command = [TOOLS / "docker/engine/usr/bin/docker", *map(str, words)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def plain_task(folder: Path) -> None:
    name = uuid.uuid4().hex
    docker("run", "--detach", "--name", name, BARE_IMAGE, "sleep", "infinity")
    for part in SCRIPTS:
        docker("cp", folder / part, f"{name}:/{part}")
        docker("exec", name, "bash", f"/{part}/run.sh")
    docker("cp", f"{name}:/logs", folder / name)
    docker("rm", "--force", name)
    assert (folder / name / "greeting").exists()


def our_task(folder: Path) -> None:
    sandbox, spec, out = Docker(), box_spec(folder / "root"), folder / uuid.uuid4().hex
    container = sandbox.create_container(spec, sandbox.ready_image(ImageSource(name=BARE_IMAGE)))
    for part in SCRIPTS:
        container.copy_in(folder / part, PurePosixPath("/", part))
        with container.open(spec) as box:
            box.run(["bash", f"/{part}/run.sh"])
    container.copy_out(PurePosixPath("/logs"), out, max_file_bytes=100, max_bytes=100)
    sandbox.remove_container(spec.run_id)
    assert (out / "greeting").exists()


def start_cli(agent: CliAgent, folder: Path) -> None:
    """A new container with the CLI's volume, the CLI's `--version`, and the removal."""
    package = agent.package(cell_for(agent, cell={"sandbox": SandboxSettings(name="docker")}))
    assert package
    sandbox, mount = Docker(), ProgramMount(path=package.program, package=package)
    spec = box_spec(folder / "root", mounts=(mount,))
    container = sandbox.create_container(spec, sandbox.ready_image(ImageSource(name=BARE_IMAGE)))
    with container.open(spec) as box:
        assert package.version in box.run([str(package.program), "--version"]).stdout
    sandbox.remove_container(spec.run_id)


def medians(steps: dict[str, Callable[[], None]]) -> dict[str, float]:
    """The first round fills the caches."""
    rounds = [{name: best_of(step, 1) for name, step in steps.items()} for _ in range(1 + ROUNDS)]
    return {name: statistics.median(each[name] for each in rounds[1:]) for name in steps}


def main() -> None:
    if not (engine := os.environ.get("RETORT_TEST_DOCKER_HOST")):
        print("containers: not measured. Run this through `scripts/docker-engine run`.")
        return
    os.environ["DOCKER_HOST"] = engine
    with tempfile.TemporaryDirectory() as temporary:
        folder, agents = Path(temporary), (ClaudeCode(), Codex())
        for part, script in SCRIPTS.items():
            write(folder / part / "run.sh", script)
        took = medians(
            {
                "plain": partial(plain_task, folder),
                "ours": partial(our_task, folder),
                "bare": partial(docker, "run", "--rm", BARE_IMAGE, "true"),
                **{agent.name: partial(start_cli, agent, folder) for agent in agents},
            }
        )
    ours, plain, bare = took["ours"], took["plain"], took["bare"]
    note = f"{ours:.2f} s against {plain:.2f} s"
    show("a task's steps in the sandbox alone ÷ plain commands", ours / plain, 1.5, note=note)
    for agent in agents:
        added, note = took[agent.name] - bare, f"{took[agent.name]:.2f} s against {bare:.2f} s"
        show(f"what starting {agent.name} adds ÷ a bare run", added / bare, 2, note=note)


if __name__ == "__main__":
    main()
