"""A change as HTML: a diff or a whole file, with its syntax highlighted."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from pytest_retort.reports.change import FileChange
from pytest_retort.reports.figures import plural
from pytest_retort.reports.html.blocks import text_html
from pytest_retort.reports.html.limits import ELSEWHERE, Limits

if TYPE_CHECKING:
    from pygments.lexer import Lexer

HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)")
TAGS = {"+": "ins", "-": "del"}
KINDS = {
    "Token.Keyword": "k",
    "Token.Operator.Word": "k",
    "Token.Generic.Heading": "k",
    "Token.Generic.Subheading": "k",
    "Token.Name.Tag": "k",
    "Token.Name.Function": "f",
    "Token.Name.Class": "f",
    "Token.Literal.String": "s",
    "Token.Literal.Number": "n",
    "Token.Comment": "c",
}
LONGEST_LEXED_LINE = 1000  # some lexers take minutes over a minified file
UNFOLDED_LINES = 150  # files start folded once this many lines stand above


class CodeWriter:
    """For one page, since it counts what has been highlighted."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self._to_highlight = limits, limits.highlighted
        self._highlighted: dict[tuple[str, str], list[str]] = {}

    def change_html(self, files: Iterable[FileChange]) -> str:
        parts, shown, rest = [], 0, iter(files)
        for file in rest:
            lines = file.lines()
            kept = lines[: min(self._limits.file_lines, self._limits.change_lines - shown)]
            parts.append(self._file(file, lines, kept, is_open=shown < UNFOLDED_LINES))
            shown += len(kept) + 1
            if shown >= self._limits.change_lines and (more := sum(1 for _ in rest)):
                parts.append(_cut(plural(more, "more file")))
        return "".join(parts)

    def _file(self, file: FileChange, lines: list[str], kept: list[str], *, is_open: bool) -> str:
        added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
        size = f"+{added:,} −{removed:,}" if file.kind else plural(added, "line")
        facts = ", ".join(filter(None, [file.kind * (file.kind != "changed"), size * bool(lines)]))
        body = f"<pre class=code>{''.join(self._lines(file, kept))}</pre>"
        if len(kept) < len(lines):
            body += _cut(plural(len(lines) - len(kept), "more line"))
        summary = f"<code>{text_html(file.path)}</code> <small>{facts}</small>"
        return (
            f"<details class=file{' open' * (is_open and bool(lines))}><summary>{summary}</summary>"
            f"{body if lines else '<p class=small>It has no changed lines of text.</p>'}</details>"
        )

    def _lines(self, file: FileChange, lines: Sequence[str]) -> Iterator[str]:
        most = self._limits.text
        code = ["" if line[:1] in "@\\" else line[1:].removesuffix("\r") for line in lines]
        code = [line if len(line) <= most else f"{line[:most]} …" for line in code]
        # Each hunk alone, since one may end inside a string.
        starts = [at for at, line in enumerate(lines) if at and line.startswith("@@")]
        hunks = (code[start:end] for start, end in pairwise([0, *starts, len(lines)]))
        coloured = [html for hunk in hunks for html in self._coloured(file.path, hunk)]
        number = 1
        for line, html in zip(lines, coloured, strict=True):
            if hunk := HUNK.match(line):
                number = int(hunk[1])
                yield f"<span class=hunk>{text_html(line)}\n</span>" if number > 1 else ""
            elif line[:1] != "\\":
                tag = TAGS.get(line[:1], "span") if file.kind else "span"
                yield f"<{tag} data-n={number if tag != 'del' else repr('')}>{html}\n</{tag}>"
                number += tag != "del"

    def _coloured(self, path: str, lines: Sequence[str]) -> list[str]:
        name = PurePosixPath(path)
        key = kind, text = f"x{name.suffix}" if name.suffix else name.name, "\n".join(lines) + "\n"
        fits = (
            len(text) <= self._to_highlight and max(map(len, lines), default=0) < LONGEST_LEXED_LINE
        )
        if key not in self._highlighted and fits and (lexer := _lexer(kind)):
            self._to_highlight -= len(text)
            tokens = [(token, value) for _, token, value in lexer.get_tokens_unprocessed(text)]
            if "".join(value for _, value in tokens) == text:  # a few lexers drop text
                self._highlighted[key] = "".join(_token(*each) for each in tokens).split("\n")
        return (self._highlighted.get(key) or text_html(text).split("\n"))[: len(lines)]


def _cut(what: str) -> str:
    return f"<p class=small>Left out: {what}. {ELSEWHERE}</p>"


def _token(token: Any, value: str) -> str:
    if not (kind := _kind(token)):
        return text_html(value)
    return "\n".join(f"<i class={kind}>{line}</i>" for line in text_html(value).split("\n"))


@cache
def _kind(token: Any) -> str:
    return next((kind for name, kind in KINDS.items() if str(token).startswith(name)), "")


@cache
def _lexer(name: str) -> Lexer | None:
    from pygments.lexers import find_lexer_class_for_filename

    found = find_lexer_class_for_filename(name)
    return found() if found else None
