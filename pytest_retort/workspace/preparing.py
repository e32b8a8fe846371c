"""Set-up commands, which run in the provisioning box and outside the clock."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.protocol import Box

SETUP_SECONDS = 1800
OUTPUT_TAIL = 2000


def run_setup(box: Box, args: Sequence[str], cwd: Path, *, what: str, harmless: str = "") -> None:
    """A failure is the bench's, unless its output holds `harmless`."""
    result = box.run(args, cwd=cwd, timeout=SETUP_SECONDS)
    output = result.stdout + result.stderr
    if (result.returncode or result.timed_out) and not (harmless and harmless in output):
        how = "timed out" if result.timed_out else f"exited with code {result.returncode}"
        raise BenchError(f"{what} {how}: {output[-OUTPUT_TAIL:].strip()}")
