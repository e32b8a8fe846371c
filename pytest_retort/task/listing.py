"""A JSON file that lists tasks: Harbor's registry, or SWE-bench rows."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_retort.errors import BadInput, Place
from pytest_retort.task.links import check_link
from pytest_retort.task.sources import Location, locate
from pytest_retort.userfiles.text import MEGABYTE, read_text

MAX_BYTES = 500 * MEGABYTE
_SOURCE = re.compile(r"(?i)(?P<holder>.*[/#\\])?(?P<file>[^/#\\]+\.jsonl?)(#(?P<choice>[^#]+))?")
_GAP = re.compile(r"[\s,\[\]]*")


@dataclass(frozen=True, kw_only=True)
class Listing:
    file: Path
    holder: Location  # its folder
    choice: str | None  # what follows the `#`
    entries: tuple[tuple[dict[str, Any], Place], ...]

    @property
    def source(self) -> str:
        """Finds the file again."""
        base = self.holder.source
        return f"{base}{'#' if self.holder.repository and '#' not in base else '/'}{self.file.name}"

    @property
    def is_registry(self) -> bool:
        return "tasks" in self.entries[0][0]


def read_listing(source: str, relative_to: Path) -> Listing | None:
    """None if the source names no such file. It is a JSON list of objects, or one on each line."""
    if not (parts := _SOURCE.fullmatch(source)):
        return None
    holder = locate(parts["holder"] or ".", relative_to)
    if (file := holder.path / parts["file"]).is_dir():
        return None
    if holder.repository:
        check_link(file, holder.path)
    entries = tuple(_objects(read_text(file, max_bytes=MAX_BYTES), file))
    if not entries:
        raise BadInput("This lists no task.", cure="Check that it is whole.", place=Place(file))
    return Listing(file=file, holder=holder, choice=parts["choice"], entries=entries)


def _objects(text: str, file: Path) -> list[tuple[dict[str, Any], Place]]:
    """Read one by one, so that each has its line."""
    decode, found = json.JSONDecoder().raw_decode, []
    position = counted = 0
    line = 1
    while (gap := _GAP.match(text, position)) and (position := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, position), position
        try:
            entry, position = decode(text, position)
        except (ValueError, RecursionError) as error:
            problem = f"Broken JSON: {getattr(error, 'msg', 'it is too deep or too long')}."
            place = Place(file, getattr(error, "lineno", line))
            raise BadInput(problem, cure="Mend it, or fetch it again.", place=place) from None
        if not isinstance(entry, dict):
            cure = "It must hold SWE-bench rows, or the datasets of a Harbor registry."
            raise BadInput("This is no JSON object.", cure=cure, place=Place(file, line))
        found.append((entry, Place(file, line)))
    if text.lstrip().startswith("[") and not text.rstrip().endswith("]"):
        raise BadInput("This list is cut off.", cure="Fetch it again.", place=Place(file, line))
    return found
