"""A link in a task could hand the agent a check, or a file of the user's."""

from __future__ import annotations

import os
from pathlib import Path

from pytest_retort.errors import BadInput, Place


def check_link(link: Path, inside: Path) -> None:
    target = Path(os.path.realpath(link))  # unlike Path.resolve, it survives a loop
    if not target.is_relative_to(inside):
        raise BadInput(
            f"This link leaves the folder {inside}: it leads to {target}.",
            cure="Replace it with a copy, or remove it.",
            place=Place(link),
        )
