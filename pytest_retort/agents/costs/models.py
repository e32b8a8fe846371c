"""The many spellings of a model's name."""

from __future__ import annotations

import re

FAST = "-fast"
FAMILY_ALIASES = {
    "opus": "claude-opus-4-7",
    "sonnet": "claude-sonnet-4-6",
    "haiku": "claude-haiku-4-5",
}
_FAMILY = "opus|sonnet|haiku|fable|mythos"
_SUFFIXES = re.compile(r"(.*?)((?:-fast|\[\d+[km]\])*)", re.DOTALL)
_VERSION_ALIAS = re.compile(rf"(?:claude-)?({_FAMILY})-?(\d+(?:\.\d+)?)")
_HOSTED = re.compile(r"(?:.*[./])?(claude-[\w.-]+?|gpt-[\w.-]+?|gemini-[\w.-]+?)(?:@\w+)?")
_BEDROCK_VERSION = re.compile(r"-v\d+(:\w+)*$")
_SNAPSHOT_DATE = re.compile(r"-(\d{8}|\d{4}-\d\d-\d\d)$")


def spell_out(name: str) -> str:
    """The name to ask for: `opus-4.8-fast` is `claude-opus-4-8-fast`. Others pass unchanged."""
    stem, suffixes = _split(name)
    if alias := _VERSION_ALIAS.fullmatch(stem.lower()):
        stem = f"claude-{alias[1]}-{alias[2].replace('.', '-')}"
    return FAMILY_ALIASES.get(stem.lower(), stem) + suffixes


def canonical_model(name: str) -> str:
    """The one name for grouping and pricing: no gateway's prefix, date or context size.

    `-fast` stays, since it has its own price and speed.
    """
    stem, suffixes = _split(spell_out(name))
    if hosted := _HOSTED.fullmatch(_BEDROCK_VERSION.sub("", stem)):
        stem = spell_out(_SNAPSHOT_DATE.sub("", hosted[1]))
    return stem + (FAST if FAST in suffixes else "")


def is_fast(name: str) -> bool:
    """Whether this asks for Claude's fast mode. For other makers `-fast` is part of the name."""
    model = canonical_model(name)
    return model.startswith("claude-") and model.endswith(FAST)


def without_fast(name: str) -> str:
    stem, suffixes = _split(name)
    return stem + suffixes.replace(FAST, "") if is_fast(name) else name


def _split(name: str) -> tuple[str, str]:
    parts = _SUFFIXES.fullmatch(name)
    assert parts
    return parts[1], parts[2]
