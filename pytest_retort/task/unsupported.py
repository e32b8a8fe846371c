"""The refusal of a task that is sound, and needs what we do not offer."""

from __future__ import annotations

from pytest_retort.errors import BadInput, Place


class Unsupported(BadInput):
    """A suite leaves such a task out, and says so."""

    def __init__(self, feature: str, place: Place) -> None:
        self.feature = feature
        problem = f"This task needs {feature}, which cannot be run here."
        super().__init__(problem, cure="Run it with its suite's own harness.", place=place)
