"""Files past the stated limits are refused within 2 s and 300 MB, pytest's start included."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from ratios import show

SECONDS, MEGABYTES = 2, 300
USAGE_ERROR = 4
START = "tasks: rest-api-crud\nagents: {command: {command: 'true'}}\n"
SMALL = START + "factors: {agent: command, a: [x, y]}\n"
MATRIX, DESIGN = "matrix.yaml", "design.csv"


def doubling(template: str) -> str:
    return "x-0: &a0 {k: v}\n" + "".join(template.format(n=n + 1, m=n) for n in range(60))


def levels(count: int) -> str:
    return f"[{', '.join(f'l{n}' for n in range(count))}]"


# By name: the file, and its text. It is made late, since a child starts with our peak memory.
CASES: dict[str, tuple[str, Callable[[], str]]] = {
    "a matrix of 5 MB": (MATRIX, lambda: SMALL + "# padding\n" * 2**19),
    "a million values": (MATRIX, lambda: SMALL + "x-a: [" + "a, " * 10**6 + "]"),
    "a million brackets": (MATRIX, lambda: "tasks: " + "[" * 10**6),
    "aliases that double": (MATRIX, lambda: doubling("x-{n}: &a{n} [*a{m}, *a{m}]\n")),
    "merges that double": (MATRIX, lambda: doubling("x-{n}: &a{n} {{<<: [*a{m}, *a{m}]}}\n")),
    "a billion replicates": (MATRIX, lambda: SMALL + "replicates: 1000000000"),
    "a grid of 900 million": (
        MATRIX,
        lambda: START + f"factors: {{agent: command, a: {levels(30_000)}, b: {levels(30_000)}}}",
    ),
    "a design of a million rows": (DESIGN, lambda: "run,a\n" + "1,x\n" * 10**6),
    "a design of one line of 15 MB": (DESIGN, lambda: "a\n" + "x," * (15 * 2**19)),
    "a design of 20 MB": (DESIGN, lambda: "a\n" + "x\n" * (10 * 2**20)),
}


def refuse(folder: Path) -> tuple[float, float, float]:
    """The seconds, CPU seconds and peak megabytes of a pytest run that must end in a refusal."""
    command = [sys.executable, "-m", "pytest", "--collect-only", f"--retort-matrix={MATRIX}"]
    command += ["-p", "no:hypothesispytest"]  # our own tests', which users do not have
    if (folder / DESIGN).exists():
        command.append(f"--retort-design={DESIGN}")
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        printed = output.read()
    if child.returncode != USAGE_ERROR or "limit" not in printed:
        sys.exit(f"Not refused for a limit:\n{printed[-2000:]}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return seconds, usage.ru_utime + usage.ru_stime, megabytes


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        # An installed package starts from bytecode, so one run beforehand writes it.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(folder, "bytecode"))
        Path(folder, MATRIX).write_text(CASES["a billion replicates"][1]())
        refuse(Path(folder))
        measure()


def measure() -> None:
    for name, (file, text) in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, MATRIX).write_text(SMALL)
            Path(folder, file).write_text(text())
            seconds, cpu, megabytes = refuse(Path(folder))
        show(f"{name}: time / {SECONDS} s", seconds / SECONDS, 1, note=f"CPU {cpu:.2f} s")
        show(
            f"{name}: memory / {MEGABYTES} MB", megabytes / MEGABYTES, 1, note=f"{megabytes:.0f} MB"
        )


if __name__ == "__main__":
    main()
