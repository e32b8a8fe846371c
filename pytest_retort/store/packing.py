"""A run's folder as bytes, for a machine that shares no disk with this one."""

from __future__ import annotations

import io
import tarfile

from pytest_retort.store.folder import LOCK, RunFolder
from pytest_retort.trees import remove


def pack(folder: RunFolder) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
        archive.add(
            folder.path, ".", filter=lambda each: None if each.name == f"./{LOCK}" else each
        )
    return buffer.getvalue()


def unpack(data: bytes, folder: RunFolder) -> None:
    """Over what is there, the record last: a folder that says `archived` is whole."""
    remove(folder.work)
    record = f"./{folder.record.name}"
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        members = sorted(archive.getmembers(), key=lambda member: member.name == record)
        archive.extractall(folder.path, members, filter="data")
