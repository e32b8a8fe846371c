"""Reads files that an agent can write, and so may have made a link, a FIFO or a terabyte."""

from __future__ import annotations

import os
from pathlib import Path

MOST_BYTES = 1024 * 1024


def read_untrusted(path: Path, offset: int = 0) -> bytes:
    """Up to MOST_BYTES of a plain file. Anything else is empty."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except OSError:
        return b""
    try:
        return os.pread(descriptor, MOST_BYTES, offset)
    except OSError:
        return b""
    finally:
        os.close(descriptor)
