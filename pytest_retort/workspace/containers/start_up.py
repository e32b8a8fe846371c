"""What happens in a container before anyone works in it."""

from __future__ import annotations

import time
from dataclasses import replace

from pytest_retort.errors import BenchError
from pytest_retort.values.container import ContainerTask, HealthCheck
from pytest_retort.workspace.containers.layout import LIST_PROCESSES, ContainerWorkspace
from pytest_retort.workspace.containers.scripts import LOGS, STARTED

ENTRY_POINT_SECONDS = 30
MAKE_FOLDERS = f'mkdir -p "$@" && chmod 777 "$@" && {{ [ -e {STARTED} ] || : >{STARTED}; }}'
# The entry point gets a command that says it was reached. One that never runs it gets its time.
RUN_ENTRY_POINT = f"""
reached={LOGS}/artifacts/.reached
cd "$1" && shift
"$@" sh -c ": >$reached; exec sleep 2147483647" </dev/null >$reached.log 2>&1 &
end=$(($(date +%s) + {ENTRY_POINT_SECONDS}))
while [ ! -e $reached ] && [ $(date +%s) -lt $end ]; do
    kill -0 $! 2>/dev/null || {{ echo "the image's ENTRYPOINT ended:"; cat $reached.log; exit 1; }}
    sleep 0.05
done
rm -f $reached $reached.log
"""


def start(workspace: ContainerWorkspace) -> None:
    """Make its folders, and start the image's entry point."""
    logs = [LOGS / name for name in ("agent", "verifier", "artifacts")]
    workspace.shell(MAKE_FOLDERS, *logs)
    if entry_point := workspace.image.entrypoint:
        workspace.shell(RUN_ENTRY_POINT, workspace.image.workdir, *entry_point, user=None)


def healthy(workspace: ContainerWorkspace, task: ContainerTask) -> ContainerWorkspace:
    """Once its health check passes, with a note of all that runs in it."""
    if task.health_check:
        _await_health(workspace, task.health_check)
    if not (workspace.image.entrypoint or task.health_check):
        return workspace
    return replace(workspace, started_with=tuple(workspace.shell(LIST_PROCESSES).splitlines()))


def _await_health(workspace: ContainerWorkspace, check: HealthCheck) -> None:
    counts_from, failures = time.monotonic() + check.start_period, 0
    with workspace.open_directly(workspace.spec.cwd) as box:
        while True:
            counts = time.monotonic() >= counts_from
            result = box.run(["bash", "-c", check.command], timeout=check.timeout)
            if not result.returncode:
                return
            if (failures := failures + counts) >= check.retries:
                said = (result.stdout + result.stderr).strip()[-1000:]
                raise BenchError(
                    f"the health check `{check.command}` does not pass. {said}".strip()
                )
            time.sleep(check.interval)
