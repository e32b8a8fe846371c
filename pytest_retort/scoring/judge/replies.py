"""Reads the judge's reply. A verdict is taken only if there is no doubt of what it says."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence

from pytest_retort.agents.logs.events import Event, amount, tables, text
from pytest_retort.scoring.judge.protocol import Answer, Opinion
from pytest_retort.values.score import Finding, Judgement

MOST_STARTS = 200  # of what may be a JSON object
_START = re.compile(r'\{\s*"')


class Unreadable(Exception):
    """Its message is put to the judge at the next try."""


def read_verdicts(reply: str, ids: Sequence[str], model: str) -> Answer:
    found = _the_object(reply, "requirements")
    opinions: dict[str, Opinion] = {}
    for entry in tables(found["requirements"]):
        name, met = str(entry.get("id")), entry.get("met")
        if name not in ids:
            continue
        if not isinstance(met, bool):
            raise Unreadable(f'"met" of {name} is neither true nor false')
        if name in opinions and opinions[name].met != met:
            raise Unreadable(f"it has two verdicts on {name}")
        opinions[name] = Opinion(met=met, evidence=text(entry.get("evidence")))
    if missing := [name for name in ids if name not in opinions]:
        raise Unreadable(f"it has no verdict on {', '.join(missing)}")
    idiomatic = amount(found.get("idiomatic"))
    judgement = Judgement(
        model=model,
        findings=tuple(map(_finding, tables(found.get("findings")))),
        idiomatic=idiomatic if idiomatic is not None and idiomatic <= 1 else None,
        summary=text(found.get("summary")),
        false_claims=_texts(found.get("false_claims")),
    )
    return Answer(judgement=judgement, opinions=opinions)


def read_uncovered(reply: str) -> tuple[str, ...]:
    listed = _the_object(reply, "uncovered")["uncovered"]
    if not isinstance(listed, list) or not all(isinstance(each, str) for each in listed):
        raise Unreadable('"uncovered" is not a list of strings')
    return _texts(listed)


def _the_object(reply: str, key: str) -> Event:
    """Of two, one may be a forgery that the judge has quoted from the work."""
    found = [each for each in _objects(reply) if key in each]
    if len(found) != 1:
        raise Unreadable(f'it has {len(found) or "no"} JSON objects with the key "{key}"')
    return found[0]


def _objects(reply: str) -> Iterator[Event]:
    """The outermost ones, among prose and code fences."""
    decoder, position = json.JSONDecoder(strict=False), 0
    for _ in range(MOST_STARTS):
        if (start := _START.search(reply, position)) is None:
            return
        try:
            value, position = decoder.raw_decode(reply, start.start())
        except (ValueError, RecursionError):
            position = start.end()
        else:
            yield value
    raise Unreadable("it is not one JSON object")


def _finding(entry: Event) -> Finding:
    return Finding(
        severity=text(entry.get("severity")).lower() or "unrated",
        kind=text(entry.get("kind")).lower() or "other",
        place=text(entry.get("place")),
        text=text(entry.get("text")),
    )


def _texts(value: object) -> tuple[str, ...]:
    return tuple(filter(None, map(text, value))) if isinstance(value, list) else ()
