"""Finds a task's checks and their requirement markers, without running the files."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pytest_retort.errors import BadInput, Place
from pytest_retort.trees import files_below

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Markers = dict[str, Place]  # by requirement id


@dataclass(frozen=True, kw_only=True)
class Check:
    id: str  # "test_api.py::TestBooks::test_create"
    place: Place
    requirements: Mapping[str, Place]


def find_checks(folder: Path) -> list[Check]:
    for helper in sorted(folder.glob("*.py")):
        if not helper.name.startswith("test_"):
            _parse(helper)
    checks: list[Check] = []
    for file in sorted(files_below(folder, "test_*.py")):
        checks += _CheckFile(file).checks(file.relative_to(folder).as_posix())
    return checks


def _parse(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes(), str(file))
    except (SyntaxError, ValueError, OSError, RecursionError, MemoryError) as error:
        raise BadInput(
            f"This file of the checks cannot be imported: {getattr(error, 'msg', error)}.",
            cure="Correct its syntax.",
            place=Place(file, getattr(error, "lineno", None)),
        ) from None


class _CheckFile:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._body = list(_statements(_parse(file).body))
        self._names = _assignments(self._body)
        self._classes = {node.name: node for node in self._body if isinstance(node, ast.ClassDef)}

    def checks(self, prefix: str) -> Iterator[Check]:
        return self._in_scope(self._body, prefix, {})

    def _in_scope(self, body: list[ast.stmt], prefix: str, outer: _Markers) -> Iterator[Check]:
        marks = [value for node in body if (value := _assignments([node]).get("pytestmark"))]
        outer = outer | self._markers(marks)
        defined = {node.name: node for node in body if isinstance(node, _Function | ast.ClassDef)}
        for name, node in defined.items():
            if isinstance(node, ast.ClassDef):
                if _is_test_class(node):
                    yield from self._in_class(node, f"{prefix}::{name}", outer)
            elif name.startswith("test") and not _is_fixture(node):
                yield Check(
                    id=f"{prefix}::{name}",
                    place=Place(self._file, node.lineno),
                    requirements=outer | self._markers(node.decorator_list),
                )

    def _in_class(self, node: ast.ClassDef, prefix: str, outer: _Markers) -> Iterator[Check]:
        family = self._with_bases(node)
        decorators = [decorator for member in family for decorator in member.decorator_list]
        body = [statement for member in family for statement in _statements(member.body)]
        return self._in_scope(body, prefix, outer | self._markers(decorators))

    def _with_bases(self, node: ast.ClassDef) -> list[ast.ClassDef]:
        """The class after those that it inherits from in this file."""
        family = []
        for base in reversed(node.bases):
            parent = self._classes.get(ast.unparse(base))
            if parent and parent.lineno < node.lineno:
                family += self._with_bases(parent)
        return [*family, node]

    def _markers(self, expressions: Iterable[ast.expr]) -> _Markers:
        """Those anywhere in the expressions, or in the module's variables that they name."""
        markers: _Markers = {}
        pending, followed = list(expressions), set[str]()
        while pending:
            for node in ast.walk(pending.pop()):
                if isinstance(node, ast.Call) and self._is_marker(node.func):
                    place = Place(self._file, node.lineno)
                    markers |= dict.fromkeys(self._ids(node, place), place)
                elif isinstance(node, ast.Name) and node.id in self._names.keys() - followed:
                    followed.add(node.id)
                    pending.append(self._names[node.id])
        return markers

    def _is_marker(self, function: ast.expr) -> bool:
        function = self._value_of(function)
        return isinstance(function, ast.Attribute) and function.attr == "requirement"

    def _ids(self, marker: ast.Call, place: Place) -> list[str]:
        arguments = [self._value_of(argument) for argument in marker.args]
        ids = [str(node.value) for node in arguments if isinstance(node, ast.Constant)]
        if not ids or len(ids) < len(arguments):
            raise BadInput(
                "This marker's requirement cannot be read without running the file.",
                cure='Write the id out: @pytest.mark.requirement("R1").',
                place=place,
            )
        return ids

    def _value_of(self, node: ast.expr) -> ast.expr:
        return self._names.get(node.id, node) if isinstance(node, ast.Name) else node


def _statements(body: Iterable[ast.AST]) -> Iterator[ast.stmt]:
    """A scope's statements, with those under `if`, `try` and `with`."""
    for node in body:
        if isinstance(node, ast.If | ast.Try | ast.With | ast.ExceptHandler):
            yield from _statements(ast.iter_child_nodes(node))
        elif isinstance(node, ast.stmt):
            yield node


def _assignments(body: Iterable[ast.stmt]) -> dict[str, ast.expr]:
    values: dict[str, ast.expr] = {}
    for node in body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value is not None:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            values |= {target.id: node.value for target in targets if isinstance(target, ast.Name)}
    return values


def _is_test_class(node: ast.ClassDef) -> bool:
    return node.name.startswith("Test") or any(
        ast.unparse(base).endswith("TestCase") for base in node.bases
    )


def _is_fixture(node: _Function) -> bool:
    called = (item.func if isinstance(item, ast.Call) else item for item in node.decorator_list)
    return any(ast.unparse(function).endswith("fixture") for function in called)
