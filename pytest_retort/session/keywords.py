"""-k expressions that select cells by their levels, and by nothing else."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from urllib.parse import unquote

from pytest_retort.errors import BadInput

TOKEN = re.compile(r"""[()]|(?:[^\s()'"]|'[^']*'|"[^"]*")+|['"]""")
QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
OPERATORS = ("and", "or", "not", "(", ")")
DEEPEST = 100

Levels = Collection[tuple[str, str]]  # (factor, level), in lower case; `task` and `rep` too
Test = Callable[[Levels], bool]


@dataclass(frozen=True, kw_only=True)
class Vocabulary:
    """All in lower case."""

    levels: Mapping[str, Collection[str]]  # by factor: those of this matrix
    implied: Collection[str] = ()  # the factors that the file does not give
    others: Collection[str] = ()  # levels and tasks that other matrices have


class Keywords:
    def __init__(self, expression: str, vocabulary: Vocabulary) -> None:
        self.idle_words: list[str] = []  # those that match no cell
        self._expression = expression
        self._vocabulary = vocabulary
        self._tokens = TOKEN.findall(expression)[::-1]
        self.matches: Test = self._either(0) if self._tokens else lambda levels: True
        if self._tokens:
            raise self._refusal(f"`and` or `or` is missing before {self._tokens[-1]!r}")

    def _either(self, depth: int) -> Test:
        return self._joined("or", any, lambda: self._both(depth))

    def _both(self, depth: int) -> Test:
        return self._joined("and", all, lambda: self._single(depth))

    def _joined(
        self, operator: str, combine: Callable[[Iterable[bool]], bool], part: Callable[[], Test]
    ) -> Test:
        tests = [part()]
        while self._take(operator):
            tests.append(part())
        return tests[0] if len(tests) == 1 else lambda levels: combine(t(levels) for t in tests)

    def _single(self, depth: int) -> Test:
        if depth > DEEPEST:
            raise self._refusal(f"it nests more than {DEEPEST} deep")
        if self._take("not"):
            negated = self._single(depth + 1)
            return lambda levels: not negated(levels)
        if self._take("("):
            inner = self._either(depth + 1)
            if not self._take(")"):
                raise self._refusal("a bracket is not closed")
            return inner
        if not self._tokens or self._tokens[-1] in OPERATORS:
            place = f"before {self._tokens[-1]!r}" if self._tokens else "at the end"
            raise self._refusal(f"a word is missing {place}")
        return self._word(self._tokens.pop())

    def _take(self, token: str) -> bool:
        found = self._tokens[-1:] == [token]
        if found:
            self._tokens.pop()
        return found

    def _word(self, token: str) -> Test:
        word = QUOTED.sub(lambda match: match[1] or match[2] or "", token).casefold()
        if token in ("'", '"') or not word:
            raise self._refusal("a quotation is empty or not closed")
        wanted = self._meaning(word) or self._meaning(unquote(word).casefold())
        if not wanted:
            self.idle_words.append(word)
        return lambda levels: not wanted.isdisjoint(levels)

    def _meaning(self, word: str) -> set[tuple[str, str]]:
        known = self._vocabulary.levels
        named = {(f, level) for f, levels in known.items() if f != "rep" for level in levels}
        if exact := self._preferring_given({pair for pair in named if pair[1] == word}):
            if len(exact) > 1:
                choices = " or ".join(f"{factor}={word}" for factor, _ in sorted(exact))
                raise self._refusal(f"{word!r} could mean {choices}")
            return exact
        if "=" in word:
            factor, _, level = word.partition("=")
            factor = "rep" if factor == "replicate" else factor
            if factor not in known:
                raise self._refusal(f"there is no factor {factor!r} among {', '.join(known)}")
            return {(factor, level)} if level in known[factor] else set()
        if word in self._vocabulary.others:
            return set()
        return self._preferring_given({pair for pair in named if word in pair[1]})

    def _preferring_given(self, pairs: set[tuple[str, str]]) -> set[tuple[str, str]]:
        """`none` beside `tooling: [none, beads]` must not mean every cell's default prompt."""
        return {pair for pair in pairs if pair[0] not in self._vocabulary.implied} or pairs

    def _refusal(self, problem: str) -> BadInput:
        return BadInput(
            f"-k {self._expression[:200]!r}: {problem}.",
            cure='Write levels, or factor=level, joined by and, or, not: -k "python and opus".',
        )
