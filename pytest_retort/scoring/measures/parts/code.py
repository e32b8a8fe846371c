"""The agent's code, sorted by one pass of pygments into source, tests and comments."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pytest_retort.errors import NotMeasured
from pytest_retort.languages.common.lines import lines_matching
from pytest_retort.languages.rust import INLINE_TESTS
from pytest_retort.scoring.measures.parts.patience import within_patience
from pytest_retort.scoring.measures.parts.texts import Text, read_texts
from pytest_retort.scoring.measures.protocol import StaticWork

if TYPE_CHECKING:
    from pygments.lexer import Lexer

DIALECTS = {".tsx": "tsx", ".jsx": "jsx", ".mm": "objective-c++"}
EXPECTING_A_VALUE = tuple("([{,=+")


@dataclass(frozen=True, kw_only=True)
class CodeFile:
    """Lines go by their numbers. `source` has the seed's lines too, and the sets have not."""

    text: Text
    source: Mapping[int, str]  # without comments, indentation or repeated spaces
    new_source: Set[int]
    new_tests: Set[int]
    new_comments: Set[int]


def read_code(work: StaticWork) -> list[CodeFile]:
    texts = read_texts(work)
    with within_patience("reading the code"):
        return [_code_file(work, text) for text in texts]


def source_of(work: StaticWork) -> list[CodeFile]:
    """The files in which the agent wrote source. With none, there is nothing to be good at."""
    files = [file for file in work.once(read_code) if file.new_source]
    if not files:
        raise NotMeasured(f"the work adds no {work.language.title} source")
    return files


def _code_file(work: StaticWork, text: Text) -> CodeFile:
    code, comments = _sorted_lines(_lexer(work.language.name, text), text.now)
    if text.is_test:
        tests = set(code)
    elif text.path.suffix == ".rs":
        tests = code.keys() & lines_matching(INLINE_TESTS, work.path / text.path)
    else:
        tests = set()
    source = {number: line for number, line in code.items() if number not in tests}
    new = text.new_lines()
    return CodeFile(
        text=text,
        source=source,
        new_source=new & source.keys(),
        new_tests=new & tests,
        new_comments=new & comments,
    )


def _lexer(language: str, text: Text) -> Lexer:
    from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
    from pygments.util import ClassNotFound

    try:
        return get_lexer_by_name(DIALECTS.get(text.path.suffix, language), stripnl=False)
    except ClassNotFound:
        try:
            return get_lexer_for_filename(text.path.name, stripnl=False)
        except ClassNotFound:
            raise NotMeasured(f"pygments has no lexer for {text.path}") from None


def _sorted_lines(lexer: Lexer, text: str) -> tuple[dict[int, str], set[int]]:
    """The lines that have code, and those that have only a comment."""
    from pygments.token import Comment, String

    directives = {Comment.Preproc, Comment.PreprocFile}
    pieces: defaultdict[int, list[str]] = defaultdict(list)
    commented, number, last_code = set(), 1, ""
    for kind, value in lexer.get_tokens(text):
        if kind is String.Affix:  # the r of a raw docstring is no code
            continue
        if kind is String.Doc:
            # Python's lexer takes any long string that starts a line, such as SQL, for a docstring.
            is_comment = value.startswith("/") or not last_code.endswith(EXPECTING_A_VALUE)
        else:
            is_comment = kind[:1] == Comment and kind not in directives
        for line, piece in enumerate(value.split("\n"), number):
            if not is_comment:
                pieces[line].append(piece)
            elif piece.strip():
                commented.add(line)
        number = line
        if not is_comment and value.strip():
            last_code = value.rstrip()
    joined = {line: " ".join("".join(parts).split()) for line, parts in pieces.items()}
    code = {line: words for line, words in joined.items() if words}
    return code, commented - code.keys()
