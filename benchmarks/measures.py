"""Every measure on 10,000 lines of Python, against lizard, one pygments pass and ruff alone."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path

import lizard
from pygments.lexers.python import PythonLexer
from ratios import best_of, show
from ruff import find_ruff_bin

import pytest_retort
from pytest_retort.authoring.trials import solved, trial_cell
from pytest_retort.languages.python import LINT_RULES
from pytest_retort.running.registry import load_registry
from pytest_retort.scoring.measures.protocol import Work
from pytest_retort.scoring.measures.run import take_measures, written_files
from pytest_retort.task.load import load_task

LINES = 10_000


def lay_code(folder: Path) -> list[Path]:
    """This package's own modules, so that the code is like code that is really written."""
    files: list[Path] = []
    lines = 0
    for module in sorted(Path(pytest_retort.__file__).parent.rglob("*.py")):
        if lines < LINES:
            files.append(Path(shutil.copy(module, folder / f"module_{len(files)}.py")))
            lines += module.read_text().count("\n")
    return files


def floor(files: list[Path]) -> None:
    lexer = PythonLexer()
    for file in files:
        text = file.read_text()
        lizard.analyze_file.analyze_source_code(file.name, text)
        list(lexer.get_tokens(text))
    options = ["--isolated", "--no-cache", "--exit-zero", f"--select={LINT_RULES}"]
    subprocess.run([find_ruff_bin(), "check", *options, *files], capture_output=True, check=True)


def main() -> None:
    registry = load_registry()
    cell = trial_cell(load_task("rest-api-crud"), "python", "local")
    with solved(cell, None, registry) as workspace, workspace.open() as box:
        files = lay_code(workspace.path)
        written = written_files(workspace)

        def measure() -> None:
            work = Work(
                path=workspace.path,
                baseline=workspace.baseline,
                files=written,
                project=workspace.path,
                language=workspace.language,
                site=workspace.site(box),
            )
            taken = take_measures(registry.measures, work)
            for name in ("code_quality", "maintainability"):
                if taken[name].value is None:
                    raise SystemExit(f"{name}: {taken[name].reason}")

        least, ours = best_of(lambda: floor(files)), best_of(measure)
    note = f"{ours:.2f} s / {least:.2f} s"
    show("measures / lizard, pygments and ruff", ours / least, 1.5, note=note)


if __name__ == "__main__":
    main()
