"""Reads `agents` and `prices`, and picks the profile of a stack."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from pytest_retort.errors import Place
from pytest_retort.matrix import keys
from pytest_retort.matrix.known import AgentKind
from pytest_retort.userfiles.names import find, fold, quote, unknown
from pytest_retort.userfiles.node import Node, given
from pytest_retort.values.attempt import Price
from pytest_retort.values.cell import Profile

_COMMAND_RECIPE = "Any other program can run as {kind: command, command: ./my-agent.sh}."


@dataclass(frozen=True, kw_only=True)
class Agents:
    """Every level of the factor `agent`."""

    kinds: Mapping[str, AgentKind]
    profiles: Mapping[str, Profile]  # the file's, over the built-in levels
    places: Mapping[str, Mapping[str, Place]] = field(default_factory=dict)  # by profile, then key

    def level(self, node: Node) -> str:
        return node.choice(self.profiles, "agent", f"Or add a profile. {_COMMAND_RECIPE}")

    def kind_of(self, name: str) -> AgentKind:
        return self.kinds[self.profiles[name].kind]

    def claiming(self, model: str) -> str | None:
        return next((name for name, kind in self.kinds.items() if kind.claims(model)), None)


def read_agents(section: Node, kinds: Mapping[str, AgentKind]) -> Agents:
    folder = section.place.file.parent
    profiles = {name: Profile(name=name, kind=name, folder=folder) for name in kinds}
    places = {}
    section.folded()  # two names that differ only in letter case are a duplicate
    for typed, entry in section.entries().items():
        name = find(typed, kinds) or Node(typed, entry.place).label()
        kind = _kind(name, entry, kinds)
        fields = given(_fields(entry, kind, kinds))
        profiles[name] = Profile(
            name=name,
            kind=kind,
            folder=folder,
            options={key: option(fields[key]) for key in fields if key not in keys.PROFILE},
            **{key: read(fields[key]) for key, read in _READERS.items() if key in fields},
        )
        places[name] = {"": entry.place} | {key: node.place for key, node in fields.items()}
    return Agents(kinds=kinds, profiles=profiles, places=places)


def option(node: Node) -> Any:
    """A kind's own setting, as text. The keys of `sampling` are ours, so their case is free."""
    if node.is_mapping and fold(node.name) == "sampling":
        return {key: _with_decimal_point(value) for key, value in node.folded().items()}
    return _with_decimal_point(node) if fold(node.name).startswith("context_") else node.plain()


def read_prices(section: Node) -> dict[str, Price]:
    return {model: _price(entry) for model, entry in section.entries().items()}


def read_url(node: Node) -> str:
    try:
        is_url = urlsplit(node.text()).scheme in ("http", "https")
    except ValueError:
        is_url = False
    if not is_url and "${" not in node.text():
        raise node.error(f"{node.name} is not a URL.", "Start it with http:// or https://.")
    return node.text()


def _kind(name: str, entry: Node, kinds: Mapping[str, AgentKind]) -> str:
    if kind := given(entry.folded()).get("kind"):
        return kind.choice(kinds, "kind of agent", _COMMAND_RECIPE)
    if name not in kinds:
        entry.fields({*keys.PROFILE, *(key for kind in kinds.values() for key in kind.options)})
        raise entry.error(
            f"The profile {quote(name)} has no `kind`.", f"Add one of: {', '.join(sorted(kinds))}."
        )
    return name


def _fields(entry: Node, kind: str, kinds: Mapping[str, AgentKind]) -> dict[str, Node]:
    allowed = {*keys.PROFILE, *kinds[kind].options}
    for key, node in entry.folded().items():
        readers = sorted(name for name, other in kinds.items() if key in other.options)
        if readers and key not in allowed:
            raise node.error(
                f"An agent of kind {kind} would ignore `{key}`.",
                f"Remove it, or use a kind that reads it: {', '.join(readers)}.",
            )
    return entry.fields(allowed)


def _with_decimal_point(node: Node) -> Any:
    if isinstance(node.value, str) and node.value.lstrip("-").replace(",", "").isdigit():
        return node.value if "," not in node.value else f"{node.number(zero=True):.12g}"
    return node.plain()


def _price(node: Node) -> Price:
    if not node.is_mapping:
        if fold(node.text()) != "free":
            cure = "Or give dollars for a million tokens: {input: 3, output: 15}."
            raise unknown("price", node.text(), ["free"], place=node.place, cure=cure)
        return Price(free=True)
    fields = node.fields(keys.PRICE, required=["input", "output"])
    cached, cache_write = (given(fields).get(key) for key in ("cached", "cache_write"))
    return Price(
        input=fields["input"].number(zero=True),
        output=fields["output"].number(zero=True),
        cached=cached.number(zero=True) if cached else None,
        cache_write=cache_write.number(zero=True) if cache_write else None,
    )


_READERS: dict[str, Callable[[Node], Any]] = {
    "model": Node.label,
    "base_url": read_url,
    "env": Node.variables,
    "pass_env": lambda node: tuple(item.variable() for item in node.items()),
    "mounts": lambda node: tuple(item.path(node.place.file.parent) for item in node.items()),
    "auth": lambda node: node.choice(("auto", "key", "login")),
    "price": _price,
    "max_parallel": Node.integer,
    "prepare": Node.text,
}
