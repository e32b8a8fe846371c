"""Archived work in a fresh workspace, and the ways in which that is poorer than the original."""

from __future__ import annotations

import re
from dataclasses import replace

from pytest_retort.languages.common.sources import files_like, text_of
from pytest_retort.launch.doubt import failure_texts
from pytest_retort.scoring.build import SCRIPT
from pytest_retort.scoring.measures.run import written_files
from pytest_retort.scoring.score import DEPENDENCIES
from pytest_retort.store.folder import RunFolder
from pytest_retort.trees import files_below
from pytest_retort.values.score import Score
from pytest_retort.workspace.archive import not_archived, restore_work, ways_poorer
from pytest_retort.workspace.layout import TOOLCHAIN, Workspace

SOMETHING_MISSING = re.compile(
    r"(?i)cannot find (module|package)|no module named|no such file|command not found|: not found"
)


def restored(folder: RunFolder, workspace: Workspace, secrets: list[str]) -> Workspace:
    restore_work(folder.path, workspace, secrets)
    frozen = folder.path / DEPENDENCIES
    if frozen.is_file():
        with replace(workspace, services=()).open() as box:
            workspace.language.restore(workspace.site(box), frozen.read_text(encoding="utf-8"))
    # The prompt and the tooling's files may differ from the run's, and are not the agent's work.
    not_written = {"TASK.md"}
    if first := next((each for each in folder.scores() if each.lines is not None), None):
        not_written = {file.path for file in written_files(workspace)}
        not_written -= {file.path for file in first.files}
    return replace(workspace, tooling_paths=(*workspace.tooling_paths, *not_written))


def shortfalls(
    folder: RunFolder, workspace: Workspace, score: Score, secrets: list[str]
) -> list[str]:
    """What the copy or this machine lacks, and may have caused this failure."""
    found = ways_poorer(folder.path, secrets)
    before, now = folder.launch().versions.get("toolchain"), workspace.toolchain_version
    same_checks = any(each.bench == score.bench for each in folder.scores() if not each.error)
    if before and now and before != now and (same_checks or _numbers(now) < _numbers(before)):
        found.append(f"the toolchain is {now}, and the run's was {before}")
    old_place = f"/{folder.path.name}/".encode()
    for file in files_below(folder.work):
        if not file.is_symlink() and old_place in file.read_bytes():
            found.append(f"{file.name} names the workspace's path, which is now another")
    # Most work has build output and dependencies, which are made again: they need evidence.
    scripts = [
        run for run in files_like(workspace.path, "run.sh") if not run.with_name(SCRIPT).exists()
    ]
    started = {word for script in scripts for word in re.findall(r"[\w.-]+", text_of(script))}
    misses_something = SOMETHING_MISSING.search(failure_texts(score))
    for path in not_archived(folder.path):
        if path.name in started and not (workspace.path / path).exists():
            found.append(f"the archive lacks {path}, which run.sh uses")
        elif misses_something and not found and not path.name.endswith(("cache", "hypothesis")):
            found.append(f"the archive lacks {path}")
    frozen = text_of(folder.path / DEPENDENCIES)
    has_list = (
        workspace.language.freeze(workspace.spec.root / TOOLCHAIN, workspace.path) is not None
    )
    if misses_something and has_list and (not frozen or re.search(r"(?m)^#", frozen)):
        found.append("not all packages that the agent installed are on record")
    return found


def _numbers(version: str) -> list[int]:
    dotted = re.search(r"\d+(\.\d+)+|\d+", version)
    return list(map(int, dotted[0].split("."))) if dotted else []
