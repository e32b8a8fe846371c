"""What the judge is shown of the work: never the stack's name, and no more than fits."""

from __future__ import annotations

import bisect
import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from pytest_retort.agents.logs.files import MOST_BYTES, read_untrusted
from pytest_retort.languages.authored import authored_files
from pytest_retort.scoring.measures.protocol import Work
from pytest_retort.values.score import WrittenFile
from pytest_retort.workspace.changes import is_unchanged, removed_files

SHORTEST_CUT = 2_000  # characters
HEADING = 100  # about what it takes to introduce a file, beside its path
DIFF_CONTEXT = 60  # lines
MOST_NAMED = 100
MASK = "[name]"
# Files and folders, at any depth, that an agent or its tooling reads or leaves.
AGENT_FILES = (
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


@dataclass(frozen=True, kw_only=True)
class ShownFile:
    path: str
    shown_as: str  # the path, with no product name in it
    note: str  # what the text is
    text: str
    is_cut: bool = False

    def size(self, longest: int = MOST_BYTES) -> int:
        return HEADING + len(self.path) + min(len(self.text), longest)


@dataclass(frozen=True, kw_only=True)
class ShownWork:
    shown: Sequence[ShownFile]
    omitted: Sequence[ShownFile]
    removed: Sequence[str]  # given files that the work deleted

    @property
    def left_out(self) -> tuple[str, ...]:
        cut = [file for file in self.shown if file.is_cut]
        return tuple(file.path for file in (*cut, *self.omitted))


def shown_work(work: Work, tooling: Sequence[str], names: NameMask, room: int) -> ShownWork:
    """`tooling` holds the paths of the tooling's files, and `room` is in characters."""

    def may_show(path: PurePosixPath) -> bool:
        return not names_the_agent(path) and not any(map(path.is_relative_to, tooling))

    files = [file for file in work.files if may_show(PurePosixPath(file.path))]
    files.sort(key=lambda file: (_rank(file, work), file.path))
    shown, omitted = fit([_written(file.path, work, names) for file in files], room)
    spare = room - sum(file.size() for file in shown)
    removed = list(filter(may_show, removed_files(work.path, work.baseline)))
    return ShownWork(
        shown=[*shown, *_given(work, filter(may_show, authored_files(work.baseline)), spare)],
        omitted=omitted,
        removed=[str(path) for path in removed[:MOST_NAMED]],
    )


def fit(files: Sequence[ShownFile], room: int) -> tuple[list[ShownFile], list[ShownFile]]:
    """Cut the longest files to one length. If the shortest cut is too long, drop the last."""
    kept: list[ShownFile] = []
    needed = 0
    for file in files:
        needed += file.size(SHORTEST_CUT)
        if needed > room:
            break
        kept.append(file)
    lengths = range(SHORTEST_CUT, max(room, SHORTEST_CUT) + 1)
    fitting = bisect.bisect(lengths, room, key=lambda n: sum(each.size(n) for each in kept))
    longest = lengths[max(fitting - 1, 0)]
    shown = [
        replace(each, text=each.text[:longest], is_cut=True) if len(each.text) > longest else each
        for each in kept
    ]
    return shown, list(files[len(kept) :])


def _rank(file: WrittenFile, work: Work) -> int:
    path = PurePosixPath(file.path)
    if file.is_test:
        return 2
    if path.suffix in work.language.suffixes:
        return 0
    return 1 if path.name.lower().startswith("readme") else 3


def _written(path: str, work: Work, names: NameMask) -> ShownFile:
    now, before = _read(work.path / path), _read(work.baseline / path)
    note = "new"
    if before:
        lines = difflib.unified_diff(
            before.splitlines(), now.splitlines(), "given", "now", n=DIFF_CONTEXT, lineterm=""
        )
        note, now = "changed: a diff against the given file", "\n".join(lines)
    return ShownFile(
        path=path,
        shown_as=names.mask(path),
        note=note,
        text=names.mask(now, given=before),
        is_cut=(work.path / path).is_file() and (work.path / path).stat().st_size > MOST_BYTES,
    )


def _given(work: Work, paths: Iterable[PurePosixPath], spare: int) -> list[ShownFile]:
    """The source that the work builds on: all of it, or none if it does not fit."""
    given = []
    for path in paths:
        if path.suffix in work.language.suffixes and is_unchanged(work.path, work.baseline, path):
            name, text = str(path), _read(work.baseline / path)
            given.append(ShownFile(path=name, shown_as=name, note="given, unchanged", text=text))
            spare -= given[-1].size()
            if spare < 0:
                return []
    return given


def _read(file: Path) -> str:
    return read_untrusted(file).decode(errors="replace")


def names_the_agent(path: PurePosixPath) -> bool:
    return any(fnmatch(part.lower(), pattern) for part in path.parts for pattern in AGENT_FILES)


class NameMask:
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
