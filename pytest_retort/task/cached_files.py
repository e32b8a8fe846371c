"""Files that a task's loader makes, kept in the cache."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from pytest_retort.digests import digest
from pytest_retort.errors import BenchError
from pytest_retort.task.checkout import cache_root
from pytest_retort.trees import remove


def cached_folder(kind: str, files: Mapping[str, bytes]) -> Path:
    """A folder that is named by its contents, and is whole or absent."""
    name = digest({file: sha256(data).hexdigest() for file, data in files.items()})
    folder = cache_root() / kind / name
    if folder.is_dir():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=folder.parent, prefix=".draft-"))
        for file, data in files.items():
            (draft / file).parent.mkdir(parents=True, exist_ok=True)
            (draft / file).write_bytes(data)
            (draft / file).chmod(0o755 if data.startswith(b"#!/") else 0o644)
        with suppress(OSError):  # another worker was first
            draft.rename(folder)
        remove(draft)
    except OSError as error:
        raise BenchError(
            f"Cannot write to the cache: {error}. Set RETORT_CACHE to a folder with room."
        ) from None
    return folder
