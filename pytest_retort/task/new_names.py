"""The names that a commit introduces and its tests use: an agent cannot guess those."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

# Lines that define something, in the languages that we know, and parameters or fields.
DEFINING_LINE = re.compile(
    r"^\s*(?:export |async |default )*"
    r"(?:def\w*|class|func|fn|function|type|struct|enum|interface|pub|public|\(defn)\b.*"
    r"|^(?:(?:export )?(?:const|var|let) )?\w+(?= ?[:=(])"
    r"|^\s+\w+(?=: \w)|^\t[A-Z]\w*(?= )|(?<=self\.)\w+(?= ?[:=][^=])",
    re.MULTILINE,
)


def new_names(
    before: Path, after: Path, sources: Iterable[PurePosixPath], tests: Iterable[PurePosixPath]
) -> dict[PurePosixPath, list[str]]:
    """By source file. A new file whose module the tests name is listed even with no names."""
    used = {name for file in tests for name in _names_in_code(after / file)}
    found = {}
    for file in sources:
        names = [name for name in _defined(after / file) if name in used]
        names = [name for name in names if name not in set(_defined(before / file))]
        if names or (file.stem in used and not (before / file).exists()):
            found[file] = names
    return found


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""


def _defined(file: Path) -> list[str]:
    words = re.findall(r"[A-Za-z]\w+", " ".join(DEFINING_LINE.findall(_text(file))))
    return list(dict.fromkeys(words))


def _names_in_code(file: Path) -> set[str]:
    """Not keywords, built-ins, or words in comments and strings."""
    from pygments.lexers import get_lexer_for_filename
    from pygments.token import Name, is_token_subtype
    from pygments.util import ClassNotFound

    try:
        tokens = get_lexer_for_filename(file.name).get_tokens(_text(file))
    except ClassNotFound:
        return set()
    names = (
        text
        for kind, text in tokens
        if is_token_subtype(kind, Name) and not is_token_subtype(kind, Name.Builtin)
    )
    return {word for name in names for word in re.findall(r"\w+", name)}
