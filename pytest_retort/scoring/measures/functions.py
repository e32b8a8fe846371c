"""The longest function and the most branching one, as lizard reads them."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from types import ModuleType
from typing import Any

from pytest_retort.errors import NotMeasured
from pytest_retort.scoring.measures.code import CodeFile, cpu_limit, source_of
from pytest_retort.scoring.measures.protocol import Measure, StaticWork, figure
from pytest_retort.values.score import Measurement

# In a comment, these tell lizard to pass over code.
SILENCERS = ("#lizard", "GENERATED CODE")
TOP_LEVEL = "*global*"


@dataclass(frozen=True, kw_only=True)
class Function:
    length: int | None  # None for the top level of a script
    complexity: int


class Functions(Measure):
    names = ("function_length", "complexity")

    def measure(self, work: StaticWork) -> Mapping[str, Measurement]:
        return {
            "function_length": figure(work, function_length),
            "complexity": figure(work, complexity),
        }


def function_length(work: StaticWork) -> int:
    return _highest([each.length for each in work.once(_written_functions) if each.length])


def complexity(work: StaticWork) -> int:
    return _highest([each.complexity for each in work.once(_written_functions)])


def _highest(values: list[int]) -> int:
    if not values:
        raise NotMeasured("the work adds or changes no function")
    return max(values)


def _written_functions(work: StaticWork) -> list[Function]:
    files, lizard = source_of(work), _import_lizard()
    with cpu_limit("finding the functions"):
        return [each for file in files for each in _functions_in(file, work, lizard)]


def _import_lizard() -> ModuleType:
    path = list(sys.path)  # it puts the running program's folder first
    import lizard

    sys.path[:] = path
    return lizard  # type: ignore[no-any-return]


def _functions_in(file: CodeFile, work: StaticWork, lizard: ModuleType) -> Iterator[Function]:
    path = file.text.path
    if path.suffix == ".h":  # three languages share it
        path = path.with_suffix(work.language.suffixes[0])
    elif path.suffix in (".mts", ".cts"):
        path = path.with_suffix(".ts")
    # Else it would read the file as C, and find nothing wrong.
    if not lizard.get_reader_for(path.name):
        raise NotMeasured(f"lizard cannot read {work.language.title}")
    outside = set(file.new_source)
    for function in _analyse(lizard, path, file):
        lines = range(function.start_line, function.end_line + 1)
        if function.name != TOP_LEVEL and not file.new_source.isdisjoint(lines):
            yield Function(length=function.nloc, complexity=function.cyclomatic_complexity)
        elif function.name == TOP_LEVEL and outside:
            yield Function(length=None, complexity=function.cyclomatic_complexity)
        outside.difference_update(lines)


def _analyse(lizard: ModuleType, path: PurePosixPath, file: CodeFile) -> list[Any]:
    reached_the_end = False

    def watch_for_the_end(tokens: Iterator[str], reader: object) -> Iterator[str]:
        nonlocal reached_the_end
        yield from tokens
        reached_the_end = True

    text = file.text.now
    for words in SILENCERS:
        text = text.replace(words, words.swapcase())
    # `outside` lists the top level last. A script could otherwise keep its branches out of sight.
    extensions = lizard.get_extensions(["outside"] if path.suffix == ".py" else [])
    analyser = lizard.FileAnalyzer([*extensions, watch_for_the_end])
    found: list[Any] = analyser.analyze_source_code(path.name, text).function_list
    if not reached_the_end:  # it gives up on deep nesting, and returns what it has
        raise NotMeasured(f"lizard could not read all of {file.text.path}")
    return found


def pytest_retort_measures() -> list[Measure]:
    return [Functions()]
