"""How much the agent wrote."""

from __future__ import annotations

from collections.abc import Mapping

from pytest_retort.scoring.measures.code import read_code
from pytest_retort.scoring.measures.protocol import Measure, StaticWork


class Files(Measure):
    names = ("files",)

    def measure(self, work: StaticWork) -> Mapping[str, float]:
        return {"files": len(work.files)}


class Lines(Measure):
    names = ("source_lines", "test_lines", "comment_lines")

    def measure(self, work: StaticWork) -> Mapping[str, float]:
        files = work.once(read_code)
        return {
            "source_lines": sum(len(file.new_source) for file in files),
            "test_lines": sum(len(file.new_tests) for file in files),
            "comment_lines": sum(len(file.new_comments) for file in files),
        }


def pytest_retort_measures() -> list[Measure]:
    return [Files(), Lines()]
