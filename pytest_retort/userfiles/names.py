"""Names as people type them, and what to say about one that is unknown."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable

from pytest_retort.errors import BadInput, Place

_LISTED = 20
_QUOTED = 80
_INVISIBLE = re.compile("[\u200b\u2060\ufeff\u00ad]")


def tidy(text: str) -> str:
    """Without stray spaces, and with accents composed: macOS file names have them apart."""
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).strip()


def fold(name: str) -> str:
    """The one spelling of a key or a column: `Timeout-Minutes` is `timeout_minutes`."""
    if name.isascii() and name.isalnum():  # a table asks for every row
        return name.lower()
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", tidy(name)).casefold())


def quote(text: str) -> str:
    """A user's text, fit for a one-line message."""
    return repr(text if len(text) <= _QUOTED else text[:_QUOTED] + "...")


def find(name: str, known: Collection[str]) -> str | None:
    """The known name that `name` is, letter case aside."""
    if name in known:
        return name
    folded = fold(name)
    matches = [other for other in known if fold(other) == folded]
    return matches[0] if len(matches) == 1 else None


def nearest(name: str, known: Iterable[str], *, likeness: float = 0.6) -> str | None:
    by_fold = {fold(other): other for other in known}
    close = difflib.get_close_matches(fold(name[:_QUOTED]), by_fold, n=1, cutoff=likeness)
    return by_fold[close[0]] if close else None


def unknown(
    what: str, name: str, known: Collection[str], *, place: Place | None = None, cure: str = ""
) -> BadInput:
    """The error for a name that is not among `known`: the nearest one, and the others."""
    sentences = []
    if near := nearest(name, known):
        sentences.append(f"Did you mean {quote(near)}?")
    if known:
        more = f" and {len(known) - _LISTED} more" if len(known) > _LISTED else ""
        sentences.append(f"Choose from: {', '.join(sorted(known)[:_LISTED])}{more}.")
    return BadInput(
        f"Unknown {what} {quote(name)}.", cure=" ".join([*sentences, cure]).strip(), place=place
    )
