"""Keeps the stack's name from the judge, which might favour its own kind."""

from __future__ import annotations

import re
from fnmatch import fnmatch
from pathlib import PurePosixPath

MASK = "[name]"
# Files and folders, at any depth, that an agent or its tooling reads or leaves.
TELLTALE = (
    *("task.md", "agents.md", "agents.*.md", "claude.md", "claude.*.md", "gemini.md", "qwen.md"),
    *(".agents", ".claude*", ".codex", ".gemini", ".hermes*", ".opencode", "opencode.json*"),
    *(".omp", ".pi", ".cursor*", ".aider*", "copilot-instructions.md", ".mcp.json"),
    *(".beads", "graphify-out", "*.log"),
)
_VERSION = r"(?:[-_ ]?\d+(?:[.-]\d+)*)?"
_NAMES = (
    rf"claude(?:[- ](?:code|opus|sonnet|haiku|fable|mythos){_VERSION})?",
    r"(?:opus|sonnet|haiku)[- ]\d+(?:[.-]\d+)*",
    r"(?:gpt|gemini|qwen|deepseek|llama)-?(?:\d|oss)(?:[\w.-]*\w)?",
    *("anthropic", "openai", "chatgpt", "codex", "gemini", "opencode", "hermes", "qwen"),
)


def is_telltale(path: PurePosixPath) -> bool:
    return any(fnmatch(part.lower(), pattern) for part in path.parts for pattern in TELLTALE)


class Blindfold:
    def __init__(self, model: str | None, task_text: str) -> None:
        # A local model may be called `coder`, which as a word says nothing.
        own = [re.escape(model)] if model and not model.isalpha() and len(model) > 3 else []
        names = "|".join([*own, *_NAMES])
        self._pattern = re.compile(rf"(?<![a-z0-9])(?:{names})(?![a-z0-9])", re.IGNORECASE)
        self._in_task = self._names_in(task_text)

    def mask(self, text: str, given: str = "") -> str:
        """A name that the task or the file as it was `given` uses is the subject of the work."""
        innocent = self._in_task | self._names_in(given)
        return self._pattern.sub(lambda n: n[0] if n[0].lower() in innocent else MASK, text)

    def _names_in(self, text: str) -> set[str]:
        return {name.lower() for name in self._pattern.findall(text)}
