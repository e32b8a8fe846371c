"""A user's file as text, whatever program saved it."""

from __future__ import annotations

import codecs
import re
import stat
from pathlib import Path

from pytest_retort.errors import BadInput, Place

MEGABYTE = 2**20
MAX_BYTES = 4 * MEGABYTE

_MARKS = (  # UTF-32 first: its little-endian mark starts like UTF-16's
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Western text has its accents among ASCII letters. A run of high bytes is another script, and
# a UTF-8 pair beside a byte that is not UTF-8 is a mixture: either would be misread.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\xc2\xc3][\x80-\xbf]|\xe2\x80")
_SAVE_AS_UTF8 = "Save it as plain text in UTF-8."


def read_text(path: Path, *, max_bytes: int = MAX_BYTES) -> str:
    """The file's text, with no byte-order mark, and with lines that end in a line feed."""
    data = _read_bytes(path, max_bytes)
    try:
        text = _decode(data)
    except UnicodeDecodeError as error:
        raise BadInput(
            "Cannot tell how this file's text is encoded.",
            cure=_SAVE_AS_UTF8,
            place=Place(path, data.count(b"\n", 0, error.start) + 1),
        ) from None
    if "\0" in text:
        raise BadInput("This is not a text file.", cure=_SAVE_AS_UTF8, place=Place(path))
    # Old Windows tools end a file with Ctrl-Z.
    text = text.lstrip("\ufeff").rstrip("\x1a")
    return re.sub(r"\r\r?\n?", _line_feeds, text) if "\r" in text else text


def _line_feeds(ending: re.Match[str]) -> str:
    return "\n\n" if ending[0] == "\r\r" else "\n"


def _read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise BadInput("This is not a file.", cure="Name a text file.", place=Place(path))
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise BadInput(
            f"Cannot read this file: {error.strerror}.", cure="Check the path.", place=Place(path)
        ) from None
    if len(data) > max_bytes:
        raise BadInput(
            f"This file is larger than the limit of {max_bytes / MEGABYTE:g} MB.",
            cure="Check that it is the right one, or split it.",
            place=Place(path),
        )
    return data


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding)
    start = data[:200]
    if start.count(0) > len(start) // 4:
        big_endian = start[0::2].count(0) > start[1::2].count(0)
        return data.decode("utf-16-be" if big_endian else "utf-16-le")
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        if _NOT_WESTERN.search(data):
            raise
        return data.decode("cp1252")
