"""Takes secrets out of archived work, in a way that only their holder can undo."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import PurePosixPath

_MASK = re.compile(rb"\[redacted-[0-9a-f]{16}\]")


class Masks:
    """A secret's mask is a salted, slow hash of it, as a stored password is."""

    def __init__(self, salt: str, secrets: Iterable[str], used: Mapping[str, int] = {}) -> None:
        """`used` is that of the masks which made the archive."""
        self.salt = salt
        self.used = dict(used)  # by mask, its secret's length: only those that fit are hashed
        self._secrets = sorted(set(map(os.fsencode, secrets)), key=len, reverse=True)

    def mask(self, data: bytes) -> bytes:
        # In one pass, so that no secret is found inside another's mask.
        found = [re.escape(secret) for secret in self._secrets if secret in data]
        return re.sub(b"|".join(found), self._mask_for, data) if found else data

    def unmask(self, data: bytes) -> bytes:
        """A mask whose secret is not known stays."""
        known = self.known()
        return _MASK.sub(lambda mask: known.get(mask[0], mask[0]), data)

    def mask_path(self, path: os.PathLike[str] | str) -> PurePosixPath:
        return PurePosixPath(os.fsdecode(self.mask(os.fsencode(path))))

    def unmask_path(self, path: os.PathLike[str] | str) -> PurePosixPath:
        return PurePosixPath(os.fsdecode(self.unmask(os.fsencode(path))))

    def known(self) -> dict[bytes, bytes]:
        """By mask, the secrets that were taken out and can be put back."""
        fitting = (secret for secret in self._secrets if len(secret) in self.used.values())
        by_mask = {_hashed(self.salt, secret): secret for secret in fitting}
        return {mask: by_mask[mask] for mask in by_mask if mask.decode() in self.used}

    def stays_masked(self, data: bytes) -> bool:
        return any(mask.decode() in self.used for mask in _MASK.findall(self.unmask(data)))

    def _mask_for(self, secret: re.Match[bytes]) -> bytes:
        mask = _hashed(self.salt, secret[0])
        self.used[mask.decode()] = len(secret[0])
        return mask


@cache
def _hashed(salt: str, secret: bytes) -> bytes:
    hashed = hashlib.pbkdf2_hmac("sha256", secret, salt.encode(), 600_000, dklen=8)
    return f"[redacted-{hashed.hex()}]".encode()
