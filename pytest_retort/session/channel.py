"""Calls and values as the plain data that an execnet channel carries."""

from __future__ import annotations

import io
import tarfile
from pathlib import Path
from typing import Any

from pytest_retort.store.journal import plain
from pytest_retort.workspace.copying import remove

REPLY, FAILURE, STOP = "reply", "failure", "stop"  # what the controller sends


def encode(value: object) -> Any:
    return value if isinstance(value, bytes) else plain(value)


def pack(folder: Path) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
        archive.add(folder, ".", filter=lambda member: None if member.name == "./.lock" else member)
    return buffer.getvalue()


def unpack(data: bytes, folder: Path) -> None:
    """Over what is there, the record last: a folder that says `archived` is whole."""
    remove(folder / "work")
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        members = sorted(archive.getmembers(), key=lambda member: member.name == "./run.json")
        archive.extractall(folder, members, filter="data")
