"""How the size of the work compares with that of the change which the team really made."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from pytest_retort.errors import NotMeasured
from pytest_retort.scoring.measures.protocol import Measure, Work
from pytest_retort.scoring.measures.run import LOCK_FILES
from pytest_retort.values.task import Task
from pytest_retort.workspace.changes import changes, non_blank_lines
from pytest_retort.workspace.layout import Workspace
from pytest_retort.workspace.patches import lay_reference


class Scope(Measure):
    """For one cell of a mined task. Tests count on neither side, as the team's are hidden."""

    names = ("files_ratio", "lines_ratio", "extra_files")

    def __init__(self, task: Task, workspace: Workspace) -> None:
        self._task, self._workspace = task, workspace
        # Now, before any test or build has written to the workspace.
        self._done = self._touched(workspace.path, (each.path for each in changes(workspace)))

    def measure(self, work: Work) -> Mapping[str, float | None]:
        done, reference = self._done, self._reference()
        lines = sum(reference.values())
        return {
            "files_ratio": len(done) / len(reference) if reference else None,
            "lines_ratio": sum(done.values()) / lines if lines else None,
            "extra_files": len(done.keys() - reference.keys()),
        }

    def _reference(self) -> dict[PurePosixPath, int]:
        if "reference" not in self._task.solutions:
            raise NotMeasured("the task has no solution named reference")
        baseline, language = self._workspace.baseline, self._workspace.language.name
        with tempfile.TemporaryDirectory(prefix="retort-") as name:
            folder = Path(name)
            return self._touched(folder, lay_reference(self._task, language, baseline, folder))

    def _touched(self, tree: Path, files: Iterable[PurePosixPath]) -> dict[PurePosixPath, int]:
        """By file, the lines that were added and those that were removed."""
        touched = {}
        for file in files:
            if not self._workspace.language.is_test(file) and not any(map(file.match, LOCK_FILES)):
                new, old = (
                    non_blank_lines(root / file) or Counter()
                    for root in (tree, self._workspace.baseline)
                )
                touched[file] = (new - old).total() + (old - new).total()
        return touched
