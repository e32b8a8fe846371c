"""Version strings, and which of two versions of an entity stands."""

import itertools
from datetime import UTC, datetime
from typing import Any

Entity = dict[str, Any]


class Versions:
    def __init__(self, user: str) -> None:
        self.user = user
        self._counter = itertools.count()

    def next(self) -> str:
        moment = datetime.now(UTC).isoformat(timespec="microseconds")
        return f"{moment}-{next(self._counter) % 1_000_000:06d}-{self.user}"


def supersedes(new: Entity, held: Entity) -> bool:
    """A child follows its parent, whatever the clocks said. Otherwise it is a conflict."""
    if held["version"] in new["parent_versions"]:
        return True
    if new["version"] in held["parent_versions"]:
        return False
    # Text order is time order, so the later edit and the greater string are the same one.
    return new["version"] > held["version"]
