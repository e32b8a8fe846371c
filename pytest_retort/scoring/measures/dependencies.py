"""How many packages the work declares that the seed did not."""

from __future__ import annotations

from collections.abc import Mapping

from pytest_retort.scoring.measures.protocol import Measure, StaticWork


class Dependencies(Measure):
    names = ("dependencies",)

    def measure(self, work: StaticWork) -> Mapping[str, float]:
        declared = work.language.declared_dependencies(work.project)
        seed = work.baseline / work.project.relative_to(work.path)
        if seed.is_dir():
            declared -= work.language.declared_dependencies(seed)
        return {"dependencies": len(declared)}


def pytest_retort_measures() -> list[Measure]:
    return [Dependencies()]
