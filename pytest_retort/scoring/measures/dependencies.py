"""The packages that the work declares beyond the seed's, and how much had to be downloaded."""

from __future__ import annotations

from collections.abc import Mapping

from pytest_retort.errors import NotMeasured
from pytest_retort.languages.common.caches import downloaded_bytes, downloads
from pytest_retort.scoring.measures.protocol import Measure, StaticWork, Work


class Dependencies(Measure):
    names = ("dependencies",)

    def measure(self, work: StaticWork) -> Mapping[str, float]:
        declared = work.language.declared_dependencies(work.project)
        seed = work.baseline / work.project.relative_to(work.path)
        if seed.is_dir():
            declared -= work.language.declared_dependencies(seed)
        return {"dependencies": len(declared)}


class Downloads(Measure):
    """How cold the download cache was. Fetching is part of the agent's time."""

    names = ("downloaded_mb",)

    def measure(self, work: Work) -> Mapping[str, float]:
        settings = work.language.environment(work.site.private, work.site.cache).env.values()
        if not any(str(downloads(work.site.private)) in value for value in settings):
            raise NotMeasured(f"downloads are not counted for {work.language.name}")
        return {"downloaded_mb": round(downloaded_bytes(work.site) / 1e6, 1)}


def pytest_retort_measures() -> list[Measure]:
    return [Dependencies(), Downloads()]
