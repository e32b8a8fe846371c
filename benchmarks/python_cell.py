"""One whole rest-api-crud cell in Python, against copying its solution and testing it once."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from ratios import best_of, show
from uv import find_uv_bin

from pytest_retort.task.load import load_task

MATRIX = "tasks: [rest-api-crud]\nfactors: {agent: reference, language: python}\nsandbox: local\n"


def run(*words: str | Path, cwd: Path) -> None:
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)


def floor(folder: Path) -> float:
    solution = load_task("rest-api-crud").folder / "solutions/reference/python"
    python, uv = folder / "venv/bin/python", find_uv_bin()
    run(uv, "venv", "--python", sys.executable, "venv", cwd=folder)
    run(
        uv, "pip", "install", "--compile-bytecode", "-p", python, "pytest", "pytest-cov", cwd=folder
    )

    def copy_and_test() -> None:
        copy = Path(tempfile.mkdtemp(dir=folder), "work")
        shutil.copytree(solution, copy)
        run(python, "-m", "pytest", "--cov=.", cwd=copy)

    return best_of(copy_and_test, 5)


def cells(folder: Path, count: int) -> float:
    options = ["--retort-matrix=matrix.yaml", f"--retort-replicates={count}"]

    def experiment() -> None:
        results = f"--retort-dir={tempfile.mkdtemp(dir=folder)}"
        run(sys.executable, "-m", "pytest", *options, results, cwd=folder)

    return best_of(experiment, 2)  # the first also warms the caches


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "matrix.yaml").write_text(MATRIX)
        least, one = floor(folder), cells(folder, 1)
        cell = (cells(folder, 6) - one) / 5
    show("a Python cell / its floor", cell / least, 5, note=f"{cell:.2f} s / {least:.2f} s")


if __name__ == "__main__":
    main()
