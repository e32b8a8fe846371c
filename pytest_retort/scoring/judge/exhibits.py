"""What the judge is shown of the work, and what is left out when that is too much."""

from __future__ import annotations

import bisect
import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from pytest_retort.agents.logs.files import MOST_BYTES, read_untrusted
from pytest_retort.languages.authored import authored_files
from pytest_retort.scoring.judge.blind import Blindfold, is_telltale
from pytest_retort.scoring.measures.protocol import Work
from pytest_retort.values.score import WrittenFile
from pytest_retort.workspace.changes import is_unchanged, removed_files

SHORTEST_CUT = 2_000  # characters
HEADING = 100  # about what it takes to introduce a file, beside its path
DIFF_CONTEXT = 60  # lines
MOST_NAMED = 100


@dataclass(frozen=True, kw_only=True)
class Exhibit:
    path: str
    shown_as: str  # the path, with no telltale name in it
    note: str  # what the text is
    text: str
    is_cut: bool = False

    def size(self, longest: int = MOST_BYTES) -> int:
        return HEADING + len(self.path) + min(len(self.text), longest)


@dataclass(frozen=True, kw_only=True)
class Exhibits:
    shown: Sequence[Exhibit]
    omitted: Sequence[Exhibit]
    removed: Sequence[str]  # given files that the work deleted

    @property
    def left_out(self) -> tuple[str, ...]:
        cut = [exhibit for exhibit in self.shown if exhibit.is_cut]
        return tuple(exhibit.path for exhibit in (*cut, *self.omitted))


def exhibits_of(work: Work, tooling: Sequence[str], blindfold: Blindfold, room: int) -> Exhibits:
    """`tooling` holds the paths of the tooling's files, and `room` is in characters."""

    def may_show(path: PurePosixPath) -> bool:
        return not is_telltale(path) and not any(map(path.is_relative_to, tooling))

    files = [file for file in work.files if may_show(PurePosixPath(file.path))]
    files.sort(key=lambda file: (_rank(file, work), file.path))
    shown, omitted = fit([_written(file.path, work, blindfold) for file in files], room)
    spare = room - sum(exhibit.size() for exhibit in shown)
    removed = list(filter(may_show, removed_files(work.path, work.baseline)))
    return Exhibits(
        shown=[*shown, *_given(work, filter(may_show, authored_files(work.baseline)), spare)],
        omitted=omitted,
        removed=[str(path) for path in removed[:MOST_NAMED]],
    )


def fit(exhibits: Sequence[Exhibit], room: int) -> tuple[list[Exhibit], list[Exhibit]]:
    """Cut the longest files to one length. If the shortest cut is too long, drop the last."""
    kept: list[Exhibit] = []
    needed = 0
    for exhibit in exhibits:
        needed += exhibit.size(SHORTEST_CUT)
        if needed > room:
            break
        kept.append(exhibit)
    lengths = range(SHORTEST_CUT, max(room, SHORTEST_CUT) + 1)
    fitting = bisect.bisect(lengths, room, key=lambda n: sum(each.size(n) for each in kept))
    longest = lengths[max(fitting - 1, 0)]
    shown = [
        replace(each, text=each.text[:longest], is_cut=True) if len(each.text) > longest else each
        for each in kept
    ]
    return shown, list(exhibits[len(kept) :])


def _rank(file: WrittenFile, work: Work) -> int:
    path = PurePosixPath(file.path)
    if file.is_test:
        return 2
    if path.suffix in work.language.suffixes:
        return 0
    return 1 if path.name.lower().startswith("readme") else 3


def _written(path: str, work: Work, blindfold: Blindfold) -> Exhibit:
    now, before = _read(work.path / path), _read(work.baseline / path)
    note = "new"
    if before:
        lines = difflib.unified_diff(
            before.splitlines(), now.splitlines(), "given", "now", n=DIFF_CONTEXT, lineterm=""
        )
        note, now = "changed: a diff against the given file", "\n".join(lines)
    return Exhibit(
        path=path,
        shown_as=blindfold.mask(path),
        note=note,
        text=blindfold.mask(now, given=before),
        is_cut=(work.path / path).is_file() and (work.path / path).stat().st_size > MOST_BYTES,
    )


def _given(work: Work, paths: Iterable[PurePosixPath], spare: int) -> list[Exhibit]:
    """The source that the work builds on: all of it, or none if it does not fit."""
    given = []
    for path in paths:
        if path.suffix in work.language.suffixes and is_unchanged(work.path, work.baseline, path):
            name, text = str(path), _read(work.baseline / path)
            given.append(Exhibit(path=name, shown_as=name, note="given, unchanged", text=text))
            spare -= given[-1].size()
            if spare < 0:
                return []
    return given


def _read(file: Path) -> str:
    return read_untrusted(file).decode(errors="replace")
