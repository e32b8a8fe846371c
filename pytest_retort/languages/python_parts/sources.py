"""Reading a Python project's files, without running any."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator
from pathlib import Path

from pytest_retort.languages.common.sources import text_of


def parse(file: Path) -> ast.Module:
    """An empty module for a file that is not Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text_of(file))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module(body=[], type_ignores=[])


def tests_in(file: Path) -> list[str]:
    """`test_a` and `TestB::test_c`, by pytest's and unittest's usual naming."""
    return list(dict.fromkeys(_test_names(parse(file).body)))


def _test_names(body: list[ast.stmt]) -> Iterator[str]:
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            is_fixture = any("fixture" in ast.unparse(each) for each in node.decorator_list)
            if node.name.startswith("test") and not is_fixture:
                yield node.name
        elif isinstance(node, ast.ClassDef) and (node.name.startswith("Test") or node.bases):
            yield from (f"{node.name}::{name}" for name in _test_names(node.body))
