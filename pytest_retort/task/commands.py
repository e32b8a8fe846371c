"""Reads a task's commands and services, in each way that people write them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from pytest_retort.task import keys
from pytest_retort.userfiles.names import fold
from pytest_retort.userfiles.node import Node, given
from pytest_retort.values.task import Service

UNNAMED = "service"
_OUR_VARIABLE = re.compile(r"\$\{(\w*PORT|DATA_DIR)\}|\$(\w*PORT|DATA_DIR)\b")


def shell_line(node: Node) -> str:
    """Text; a program and its arguments; or, if the first has a space, lines to run in turn."""
    if not isinstance(node.value, tuple) or not node.value:
        return node.text()
    items = node.items()
    if len(items) == 1:
        return items[0].text()
    if len(items[0].text().split()) > 1:
        return " && ".join(f"{{ {item.text()}\n}}" for item in items)
    return " ".join(_quoted(item.raw()) for item in items)


def _quoted(word: str) -> str:
    """One word for the shell, which still fills in the variables that we set."""
    pieces = _OUR_VARIABLE.sub(lambda match: f"\0{match[1] or match[2]}\0", word).split("\0")
    quoted = (
        f'"${{{piece}}}"' if number % 2 else piece and shlex.quote(piece)
        for number, piece in enumerate(pieces)
    )
    return "".join(quoted) or "''"


def read_services(node: Node) -> tuple[Service, ...]:
    services: dict[str, Service] = {}
    for name, entry in _named_entries(node):
        if not re.fullmatch("[A-Za-z][A-Za-z0-9_-]*", name):
            raise entry.error(
                "A service's name becomes part of a variable, as db does of DB_PORT.",
                "Use letters, digits and underscores.",
            )
        if fold(name) in services:
            raise entry.error(
                f"Two services would share the variable {fold(name).upper()}_PORT.",
                "Give each a `name` of its own.",
            )
        fields = given(entry.fields(keys.SERVICE, required=["command", "ready"]))
        command, ready = (shell_line(entry.folded()[key]) for key in ("command", "ready"))
        service = Service(name=name, command=command, ready=ready)
        if timeout := fields.get("timeout_seconds"):
            service = replace(service, timeout_seconds=timeout.number())
        services[fold(name)] = service
    return tuple(services.values())


def _named_entries(node: Node) -> Iterator[tuple[str, Node]]:
    """From a mapping by name, from one service's own keys, or from a list of either."""
    for item in node.items():
        if any(entry.is_mapping for entry in item.entries().values()):
            yield from item.entries().items()
        elif fields := given(item.folded()):
            yield fields["name"].label() if "name" in fields else UNNAMED, item
