"""A task that is done and verified in a container of its own image."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class ImageSource:
    """An image to pull by `name`, or else to build from the Dockerfile in `folder`."""

    name: str | None = None
    folder: Path | None = None
    build_timeout_seconds: float = 600
