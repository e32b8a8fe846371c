"""Short fingerprints of values and files."""

from __future__ import annotations

import hashlib
import json
import os
from pathlib import Path


def digest(*parts: object) -> str:
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def file_digest(path: Path) -> str:
    if path.is_symlink():
        return os.fspath(path.readlink())
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
