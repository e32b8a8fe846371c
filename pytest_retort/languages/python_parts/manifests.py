"""The requirements that a Python project declares."""

from __future__ import annotations

import ast
import configparser
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytest_retort.languages.common.sources import text_of
from pytest_retort.languages.python_parts.sources import parse

MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
TEST_GROUPS = ("test", "tests", "testing", "dev")
# A name, then only what may follow one: this leaves out options, paths and bare addresses.
REQUIREMENT = re.compile(r"([A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)\s*(?:$|[\[(<>=!~;@])")
FOR_TESTS = re.compile(rf"requirements([-_/]({'|'.join(TEST_GROUPS)}|base))?|\w+[-_]requirements")


def normal_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def requirements(project: Path) -> dict[str, list[str]]:
    """What the project and its tests need: each package's name, and the lines that ask for it."""
    settings = _pyproject(project)
    lines = [
        *_requirement_files(project),
        *_standard_tables(settings),
        *_poetry_tables(settings),
        *_setup_cfg(project),
        *_setup_py(project),
    ]
    found: dict[str, list[str]] = {}
    for line in lines:
        if match := REQUIREMENT.match(line.strip()):
            found.setdefault(normal_name(match[1]), []).append(line.strip())
    found.pop(normal_name(str(_table(settings, "project").get("name", ""))), None)
    return found


def _requirement_files(project: Path) -> Iterator[str]:
    pending = [
        file
        for file in sorted([*project.glob("*requirements*.txt"), *project.glob("requirements/*")])
        if FOR_TESTS.fullmatch(str(file.relative_to(project).with_suffix("")))
    ]
    seen = set()
    while pending:
        file = pending.pop().resolve()
        if file in seen or not file.is_relative_to(project.resolve()):
            continue
        seen.add(file)
        for line in text_of(file).replace("\\\n", " ").splitlines():
            if included := re.match(r"\s*(?:-r|--requirement)[\s=]*([^\s\0]{1,200})", line):
                pending.append(file.parent / included[1])
            else:
                yield re.split(r"\s(?:#|--)", line)[0]


def _pyproject(project: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text_of(project / "pyproject.toml"))
    except tomllib.TOMLDecodeError:
        return {}


def _table(settings: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings if isinstance(settings, dict) else {}


def _standard_tables(settings: dict[str, Any]) -> Iterator[str]:
    lists = [_table(settings, "project").get("dependencies")]
    for group in TEST_GROUPS:
        lists.append(_table(settings, "project", "optional-dependencies").get(group))
        lists.append(_table(settings, "dependency-groups").get(group))
    for lines in lists:
        if isinstance(lines, list):
            yield from (line for line in lines if isinstance(line, str))


def _poetry_tables(settings: dict[str, Any]) -> Iterator[str]:
    """Names alone: Poetry writes versions in a form of its own."""
    poetry = _table(settings, "tool", "poetry")
    tables = [_table(poetry, "dependencies"), _table(poetry, "dev-dependencies")]
    tables += [_table(poetry, "group", group, "dependencies") for group in TEST_GROUPS]
    return (name for table in tables for name in table if name != "python")


def _setup_cfg(project: Path) -> list[str]:
    settings = configparser.RawConfigParser(strict=False)
    try:
        settings.read_string(text_of(project / "setup.cfg"))
    except configparser.Error:
        return []
    return settings.get("options", "install_requires", fallback="").splitlines()


def _setup_py(project: Path) -> Iterator[str]:
    for node in ast.walk(parse(project / "setup.py")):
        if isinstance(node, ast.keyword) and node.arg == "install_requires":
            for item in getattr(node.value, "elts", ()):
                if isinstance(item, ast.Constant) and isinstance(item.value, str):
                    yield item.value
