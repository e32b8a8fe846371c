"""Numbers as people and spreadsheets write them."""

from __future__ import annotations

import math
import re

from pytest_retort.errors import BadInput
from pytest_retort.userfiles.names import quote

_PLAIN = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_SPACED_GROUPS = re.compile(r"(?<=[0-9])[\s_'’](?=[0-9]{3}(?![0-9]))")
_ONE_GROUP = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?"),
    ",": re.compile(r"[+-]?[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]*)?"),
}


def parse_number(text: str, name: str, *, unit: str = "", decimal_mark: str | None = None) -> float:
    """`unit` is `$` or `%`, where one fits. Without `decimal_mark`, `1,234` is refused."""
    readings = _readings(text)
    if not readings or any(sign in text and sign != unit for sign in "$%"):
        raise BadInput(
            f"{name} must be a number, not {quote(text)}.",
            cure="Write digits alone, such as 30 or 0.5.",
        )
    if not is_ambiguous(text):
        return next(iter(readings.values()))
    if decimal_mark is None:
        small, large = sorted(readings.values())
        raise BadInput(
            f"{name} is {quote(text)}, which could be {small:g} or {large:g}.",
            cure=f"Write {small:.4f} or {large:g}.",
        )
    return readings[decimal_mark]


def is_ambiguous(text: str) -> bool:
    return bool(_ONE_GROUP.fullmatch(_digits(text).rstrip("% ")))


def shown_decimal_mark(text: str) -> str | None:
    """The decimal mark that `text` proves its writer to use, if it proves one."""
    readings = _readings(text)
    return next(iter(readings)) if len(readings) == 1 else None


def _digits(text: str) -> str:
    return _SPACED_GROUPS.sub("", text.replace("$", "").replace("−", "-").strip())


def _readings(text: str) -> dict[str, float]:
    """By decimal mark, what `text` would mean."""
    digits, divisor = _digits(text), 1
    if digits.endswith("%"):
        digits, divisor = digits[:-1].rstrip(), 100
    readings = {}
    for mark, group in (".,", ",."):
        if group in digits and not _GROUPED[mark].fullmatch(digits):
            continue
        plain = digits.replace(group, "").replace(mark, ".")
        if _PLAIN.fullmatch(plain) and math.isfinite(float(plain)):
            readings[mark] = float(plain) / divisor
    return readings
