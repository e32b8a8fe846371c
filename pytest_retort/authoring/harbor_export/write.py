"""Writes one of our tasks, in one language, as a Harbor task that our own scorer verifies."""

from __future__ import annotations

import re
import shlex
import shutil
import tempfile
from importlib.metadata import requires
from pathlib import Path

import pytest_retort
from pytest_retort.authoring.harbor_export.inside import RUN_ID, VARIABLES
from pytest_retort.authoring.harbor_export.packing import pack_task
from pytest_retort.authoring.trials import trial_cell
from pytest_retort.errors import BadInput
from pytest_retort.languages.protocol import Language
from pytest_retort.scoring.task_check import check_task
from pytest_retort.trees import remove
from pytest_retort.values.task import Task
from pytest_retort.workspace.changes import is_unchanged, removed_files
from pytest_retort.workspace.copying import copy_entry, plain_mode, tree_files
from pytest_retort.workspace.prompt import build_prompt
from pytest_retort.workspace.sources import lay_seed, lay_solution

ROOT, HARNESS = "/srv/retort", "/opt/retort"
WORK = f"{ROOT}/{RUN_ID}/work"
INSIDE = f"{HARNESS}/venv/bin/python -I -m {__package__}.inside"
LONG_SECONDS = 3600  # for the build, and for the verifier, whose own steps have limits
BASE_IMAGES = {
    "python": "python:3.13-bookworm",
    "go": "golang:1-trixie",
    "rust": "rust:1-trixie",
    "java": "maven:3-eclipse-temurin-21",
    **dict.fromkeys(("typescript", "javascript"), "node:22-bookworm"),
}
DOCKERFILE = f"""\
FROM {{base}}
USER root
RUN if ! python3 -c 'import ensurepip' || ! command -v git; then \\
        apt-get update && apt-get install -y --no-install-recommends git python3 python3-venv; fi
COPY requirements.txt {HARNESS}/
RUN python3 -m venv {HARNESS}/venv \\
    && {HARNESS}/venv/bin/pip install --no-cache-dir --no-compile -r {HARNESS}/requirements.txt \\
    && echo {HARNESS}/code >"$(echo {HARNESS}/venv/lib/*/site-packages)/retort.pth"
COPY code {HARNESS}/code
COPY start {HARNESS}/start
ENV RETORT_CACHE={HARNESS}/cache
RUN {INSIDE} prepare {HARNESS}/start {ROOT} && rm -rf {HARNESS}/start
ENV BASH_ENV={ROOT}/{VARIABLES}
WORKDIR {WORK}
"""
TEST = f"#!/bin/bash\nexec {INSIDE} verify /tests/task {ROOT} /logs/verifier\n"


def export_task(task: Task, language: Language, folder: Path, base_image: str | None) -> None:
    """`folder` is whole or absent."""
    base = _checked(task, language, folder, base_image)
    folder.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=folder.parent, prefix=".draft-"))
    try:
        cell = trial_cell(task, language.name)
        needs = [each for each in requires("pytest-retort") or () if "extra ==" not in each]
        files = {
            "instruction.md": build_prompt(cell, language),
            "task.toml": _settings(task, 60 * (cell.limits.timeout_minutes or 0)),
            "environment/Dockerfile": DOCKERFILE.format(base=base),
            "environment/requirements.txt": "".join(f"{need}\n" for need in needs),
            "tests/test.sh": TEST,
        }
        if language.name in getattr(task.solutions.get("reference"), "languages", ()):
            files["solution/solve.sh"] = _solution(task, language.name, draft / "solution/files")
        for name, text in files.items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(text, encoding="utf-8")
            (draft / name).chmod(0o755 if name.endswith(".sh") else 0o644)
        # The bundled tasks hold answers.
        code, package = (
            draft / "environment/code/pytest_retort",
            Path(pytest_retort.__file__).parent,
        )
        shutil.copytree(package, code, ignore=shutil.ignore_patterns("__pycache__", "tasks"))
        pack_task(task, language.name, draft / "environment/start", with_hidden=False)
        pack_task(task, language.name, draft / "tests/task", with_hidden=True)
        draft.chmod(0o755)
        draft.rename(folder)
    finally:
        remove(draft)


def _checked(task: Task, language: Language, folder: Path, base_image: str | None) -> str:
    """The image to build on."""
    if task.container:
        raise BadInput(f"{task.name} is a container task already.", cure="Give Harbor its source.")
    if task.services or task.pass_env:
        key = "services" if task.services else "pass_env"
        raise BadInput(f"{task.name} has `{key}`, which an export cannot carry.", cure="Skip it.")
    check_task(task, has_judge=False)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise BadInput(f"{folder} exists already.", cure="Remove it, or choose another -o.")
    base = base_image or task.image or BASE_IMAGES.get(language.name)
    if not base or not re.fullmatch(r"\w[\w./:@-]*", base):
        raise BadInput(
            f"No image is known for {task.name} in {language.name}.",
            cure="Name one with --base-image. It needs the toolchain, and apt-get or Python 3.11.",
        )
    return base


def _settings(task: Task, seconds: float) -> str:
    import tomli_w

    return tomli_w.dumps(
        {
            "schema_version": "1.1",
            "metadata": {"description": task.description, "tags": list(task.tags)},
            "agent": {"timeout_sec": float(seconds)},
            "verifier": {"timeout_sec": float(LONG_SECONDS)},
            "environment": {"build_timeout_sec": float(LONG_SECONDS)},
        }
    )


def _solution(task: Task, language: str, target: Path) -> str:
    """Writes the files that the reference changes, and returns the script that lays them down."""
    target.mkdir(parents=True)
    with tempfile.TemporaryDirectory(prefix="retort-") as scratch:
        seed, solved = Path(scratch, "seed"), Path(scratch, "solved")
        for folder in (seed, solved):
            folder.mkdir()
            lay_seed(task, folder)
        lay_solution(task, "reference", language, solved)
        for file in tree_files(solved):
            is_same = is_unchanged(solved, seed, file)
            if not is_same or (
                (solved / file).is_file() and plain_mode(solved / file) != plain_mode(seed / file)
            ):
                copy_entry(solved, target, file)
        gone = [*removed_files(solved, seed), *tree_files(target)]
    names = " ".join(shlex.quote(str(file)) for file in gone)
    return f"#!/bin/bash\nset -e\ncd {WORK}\nrm -rf -- {names}\ncp -RP /solution/files/. .\n"
