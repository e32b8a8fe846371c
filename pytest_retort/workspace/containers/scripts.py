"""A task's solution and its verifier: putting them into the container, and how they start."""

from __future__ import annotations

import codecs
import tempfile
from pathlib import Path, PurePosixPath

from pytest_retort.errors import BenchError
from pytest_retort.values.cell import Cell
from pytest_retort.values.container import Script
from pytest_retort.workspace.containers.layout import ContainerWorkspace
from pytest_retort.workspace.containers.variables import filled
from pytest_retort.workspace.seal import AgentWay

SOLUTION, TESTS, LOGS = map(PurePosixPath, ("/solution", "/tests", "/logs"))
STARTED = LOGS / ".started"  # as old as the container
MOST_OUTPUT = 1_000_000  # bytes, from its end
# Into a file, so that a server which it leaves running has somewhere to write.
_RUN = f'"$0" >"$1" 2>&1 </dev/null; code=$?; tail -c {MOST_OUTPUT} "$1"; exit $code'


def put_in(workspace: ContainerWorkspace, script: Script, place: PurePosixPath) -> None:
    """Its file is made runnable, even if it was saved on Windows."""
    workspace.container.copy_in(script.folder, place)
    file = script.folder / script.file
    data = file.read_bytes()
    clean = data.removeprefix(codecs.BOM_UTF8)
    if clean.partition(b"\n")[0].endswith(b"\r"):
        clean = clean.replace(b"\r\n", b"\n")
    if clean != data or file.stat().st_mode & 0o555 != 0o555:
        with tempfile.TemporaryDirectory(prefix="retort-") as folder:
            Path(folder, script.file).write_bytes(clean)
            for each in (Path(folder), Path(folder, script.file)):
                each.chmod(0o755)
            workspace.container.copy_in(Path(folder), place)


def command(script: Script, place: PurePosixPath, log: PurePosixPath) -> list[str]:
    return ["bash", "-c", _RUN, str(place / script.file), str(log)]


def ready_solution(cell: Cell, workspace: ContainerWorkspace) -> tuple[list[str], dict[str, str]]:
    """Puts the task's solution in, and returns the command and variables that run it."""
    script = cell.task.container.solution if cell.task.container else None
    if script is None:
        raise BenchError(f"{cell.task.name} has no solution")
    put_in(workspace, script, SOLUTION)
    env = {"DEBIAN_FRONTEND": "noninteractive", **filled(script.env, cell)}
    return command(script, SOLUTION, LOGS / "agent" / "oracle.txt"), env


def solve(cell: Cell, workspace: ContainerWorkspace) -> None:
    """Run the task's solution with no record. Only the verifier says whether it worked."""
    args, env = ready_solution(cell, workspace)
    with workspace.open(agent=AgentWay()) as box:
        box.run(args, env=env, timeout=60 * (cell.limits.timeout_minutes or 24 * 60))
