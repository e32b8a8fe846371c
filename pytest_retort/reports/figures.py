"""How figures are written. Unknown is a word, never 0."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

UNKNOWN = "unknown"
PLAIN_LEVELS = ("model", "language")  # these need no "factor=" to be understood


def dollars(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return f"${value:.4f}" if 0 < value < 0.01 else f"${value:,.2f}"


def fine_dollars(value: float | None) -> str:
    """For a ranking, where $0.028 and $0.035 must not read alike."""
    return f"${value:.3f}" if value and 0.01 <= value < 0.0995 else dollars(value)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def count(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:,.0f}"


def number(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return f"{value:,.0f}" if value == int(value) or abs(value) >= 100 else f"{value:.2f}"


def reward(value: float | None) -> str:
    """Only 1 is a pass, so 0.999 must not read as that."""
    return UNKNOWN if value is None else f"{value:g}"


def percent(share: float | None) -> str:
    if share is None:
        return UNKNOWN
    # 99.6% must not read as all, nor 0.4% as none.
    return f"{share:.1%}" if 0.99 < share < 1 or 0 < share < 0.01 else f"{share:.0%}"


def points(change: float) -> str:
    """Of a change in a share. One that is not 0 never reads as 0."""
    size = round(change * 100, 6)
    return f"{size:+.0f}" if abs(size) >= 1 else f"{size:+.1g}" if abs(size) >= 0.001 else "0"


def times(ratio: float | None) -> str:
    if ratio is None:
        return UNKNOWN
    if ratio >= 20:
        return f"{ratio:,.0f}×"
    return f"{ratio:.1f}×" if ratio >= 1.1 else f"{ratio:.2f}×"


def ratio_of(value: float | None, base: float | None) -> float | None:
    return value / base if value is not None and base else None


def plural(amount: int, noun: str, nouns: str = "") -> str:
    return f"{amount:,} {noun if amount == 1 else nouns or noun + 's'}"


def listing(names: Iterable[str], most: int = 12) -> str:
    """ "a, b and c", or "a, b and 7 more"."""
    words = list(names)
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def stack_label(levels: Mapping[str, str]) -> str:
    """ "claude-opus-5, python, effort=low". A level of `none` goes without saying."""
    words = [levels[name] for name in PLAIN_LEVELS if name in levels]
    words += [
        f"{name}={level}"
        for name, level in levels.items()
        if name not in PLAIN_LEVELS and (level != "none" or name not in ("prompt", "tooling"))
    ]
    return ", ".join(words) or "the only stack"
