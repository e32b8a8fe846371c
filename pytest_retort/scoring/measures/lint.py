"""What the language's linter finds in the agent's source."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pytest_retort.errors import NotMeasured
from pytest_retort.scoring.measures.code import source_of
from pytest_retort.scoring.measures.protocol import Measure, StaticWork, Work
from pytest_retort.trees import copy_tree


class Lint(Measure):
    names = ("lint_findings", "lint_per_kloc")

    def measure(self, work: StaticWork) -> Mapping[str, float]:
        findings = work.once(lint_findings)
        # The linter reads tests that lie in a source file too.
        lines = sum(len(file.new_source) + len(file.new_tests) for file in source_of(work))
        return {"lint_findings": findings, "lint_per_kloc": 1000 * findings / lines}


def lint_findings(work: StaticWork) -> int:
    """Those in the files that the agent wrote source in, less those that the seed had there."""
    texts = [file.text for file in source_of(work)]
    if not isinstance(work, Work):
        raise NotMeasured("a linter can run the work's code, and there is no sandbox to run it in")
    found = work.language.lint(work.site, work.project, [work.path / text.path for text in texts])
    if found and (seeded := [text.path for text in texts if text.before]):
        return max(0, found - _seed_findings(work, seeded))
    return found


def _seed_findings(work: Work, files: list[PurePosixPath]) -> int:
    """In a copy, since no box can see the baseline and a linter may build."""
    folder = Path(tempfile.mkdtemp(dir=work.site.scratch))
    seed, scratch = folder / "seed", folder / "scratch"
    copy_tree(work.baseline, seed)
    scratch.mkdir()
    site = replace(work.site, path=seed / work.site.path.relative_to(work.path), scratch=scratch)
    project = seed / work.project.relative_to(work.path)
    try:
        return work.language.lint(site, project, [seed / file for file in files])
    except NotMeasured as reason:
        raise NotMeasured(f"the seed's own findings are unknown: {reason}") from reason


def pytest_retort_measures() -> list[Measure]:
    return [Lint()]
