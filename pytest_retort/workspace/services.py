"""What runs in a box outside the clock: set-up commands, and a task's services."""

from __future__ import annotations

import re
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.protocol import Box, BoxSpec
from pytest_retort.values.task import Service

LOG_TAIL = 1500
SETUP_SECONDS = 1800
OUTPUT_TAIL = 2000


def port_variable(service: Service) -> str:
    return re.sub(r"\W", "_", service.name.upper()) + "_PORT"


def start_services(services: Sequence[Service], box: Box, spec: BoxSpec) -> None:
    """They end when the box closes."""
    for service in services:
        _start(service, box, spec)


def _start(service: Service, box: Box, spec: BoxSpec) -> None:
    data = Path(tempfile.mkdtemp(prefix="service-", dir=spec.tmp))
    log = data.with_suffix(".log")
    env = {"PORT": spec.env[port_variable(service)], "DATA_DIR": str(data)}
    script = f'exec >"$0" 2>&1 </dev/null\n{service.command}'
    process = box.start(["sh", "-c", script, str(log)], env=env)
    deadline = time.monotonic() + service.timeout_seconds
    while box.run(["sh", "-c", service.ready], env=env, timeout=10).returncode:
        # Exit code 0 may be a server that has put itself in the background.
        if code := process.wait(0.1):
            raise BenchError(f"the service {service.name} exited with code {code}: {_tail(log)}")
        if time.monotonic() > deadline:
            raise BenchError(
                f"the service {service.name} was not ready after "
                f"{service.timeout_seconds:g} s: {_tail(log)}"
            )
        if code == 0:
            time.sleep(0.1)


def _tail(log: Path) -> str:
    return log.read_bytes()[-LOG_TAIL:].decode(errors="replace").strip() if log.exists() else ""


def run_setup(box: Box, args: Sequence[str], cwd: Path, *, what: str, harmless: str = "") -> None:
    """A failure is the harness's, unless its output holds `harmless`."""
    result = box.run(args, cwd=cwd, timeout=SETUP_SECONDS)
    output = result.stdout + result.stderr
    if (result.returncode or result.timed_out) and not (harmless and harmless in output):
        how = "timed out" if result.timed_out else f"exited with code {result.returncode}"
        raise BenchError(f"{what} {how}: {output[-OUTPUT_TAIL:].strip()}")
