"""Whether two names can mean one model, however a gateway or a local server spells them."""

from __future__ import annotations

import functools
import re

from pytest_retort.agents.costs.models import canonical_model, is_fast

CLAUDES = "opus|sonnet|haiku|fable|mythos"
OPEN_FAMILIES = ("qwen", "llama", "deepseek", "glm", "kimi", "grok", "minimax", "gemma", "phi")
FAMILIES = {
    "claude": f"claude|{CLAUDES}",
    "gpt": r"gpt|codex|^o(?=\d)",
    "gemini": "gemini",
    "mistral": "[a-z]+[sx]tral",
    **{name: name for name in OPEN_FAMILIES},
}
TIER = re.compile(f"{CLAUDES}|sol|terra|luna|astra|pro|flash|oss")
SMALL = re.compile("mini|nano|lite|spark")
NUMBER = r"\d\d?(?:[._-]\d\d?(?![\da-z]))?o?(?![\d.]*b|\d)"  # 4.5, 4-5 or 4o; no size or date
VERSION = re.compile(rf"(?:{'|'.join(FAMILIES.values())})[-_ ]?[vkm]?({NUMBER})")
SIZE = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?)b\b")


@functools.cache
def is_another_model(asked: str, answered: str) -> bool:
    """Only if the names contradict each other. One with no known family says nothing."""
    ours, theirs = _traits(asked), _traits(answered)
    if not (ours["family"] and theirs["family"]):
        return False
    return any(ours[trait] and theirs[trait] and not ours[trait] & theirs[trait] for trait in ours)


def _traits(name: str) -> dict[str, set[str]]:
    """A trait that the name does not state is empty."""
    model = canonical_model(name).lower().rpartition("/")[2]
    words = re.findall("[a-z]+", model)
    return {
        "family": {
            family
            for family, mark in FAMILIES.items()
            if re.search(rf"(?<![a-z])({mark})(?![a-z])", model)
        },
        "tier": set(filter(TIER.fullmatch, words)),
        "small": set(filter(SMALL.fullmatch, words)) or {"no"},
        "version": {re.sub(r"[._-]0$|[._-]", "", each) for each in VERSION.findall(model)},
        "size": set(SIZE.findall(model)),
        "speed": {"fast" if is_fast(name) else "usual"} if model.startswith("claude-") else set(),
    }
