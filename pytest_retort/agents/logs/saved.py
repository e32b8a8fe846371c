"""Reads a saved log of any built-in agent, telling its format from its events."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from pytest_retort import agents
from pytest_retort.agents.logs.events import events_in
from pytest_retort.agents.logs.raw import MEGABYTE, Lines
from pytest_retort.agents.logs.reader import LogReader
from pytest_retort.agents.logs.redact import Redactor
from pytest_retort.values.attempt import Price, Step, Usage


def read_log(
    path: Path, *, model: str | None = None, prices: Mapping[str, Price] | None = None
) -> tuple[tuple[Step, ...], Usage]:
    """`model` prices a log that does not name its own. An unknown format gives nothing."""
    reader = replay_log(path, model=model, prices=prices)
    return (reader.transcript(), reader.usage()) if reader else ((), Usage())


def replay_log(
    path: Path, *, model: str | None, prices: Mapping[str, Price] | None
) -> LogReader | None:
    events = (event for block in _blocks(path) for event in events_in(block))
    log_format = next((each for e in events for each in _formats() if each.recognises(e)), None)
    if log_format is None:
        return None
    reader = log_format(model, prices)
    for block in _blocks(path):
        reader.feed(block)
    return reader


def _blocks(path: Path) -> Iterator[bytes]:
    lines = Lines(Redactor(()))
    with path.open("rb") as file:
        while chunk := file.read(MEGABYTE):
            yield lines.add(chunk)
    yield lines.rest()


@functools.cache
def _formats() -> list[type[LogReader]]:
    for module in pkgutil.iter_modules(agents.__path__, f"{agents.__name__}."):
        importlib.import_module(module.name)
    return LogReader.__subclasses__()
