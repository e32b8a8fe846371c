"""How much of the network a cell gets."""

from __future__ import annotations

import ipaddress
import re
from dataclasses import dataclass
from typing import Literal, get_args

Mode = Literal["open", "packages", "sealed"]
MODES: tuple[Mode, ...] = get_args(Mode)  # the widest first
LONGEST_NAME = 253
_LABEL = r"[a-z0-9_](?:[a-z0-9_-]{0,61}[a-z0-9_])?"
_NAME = re.compile(rf"(?:{_LABEL}\.)*{_LABEL}")
_NUMBER = re.compile(r"\d+|0x[0-9a-f]*")  # a resolver takes 127.1 and 0x7f000001 for addresses
_PARTS = re.compile(
    r"(?P<wild>\*\.)?(?:\[(?P<v6>[^\]]*)\]|(?P<name>[^:]*))(?::(?P<port>[0-9]{1,5}))?"
)


@dataclass(frozen=True, order=True)
class Host:
    """A server, or with `*.` all below a domain. Without a port, any of its ports."""

    name: str  # in lower case; an address in its shortest form, without brackets
    port: int = 0

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return f"{name}:{self.port}" if self.port else name

    def covers(self, other: Host) -> bool:
        below = self.name.startswith("*.") and other.name.endswith(self.name[1:])
        return (below or self.name == other.name) and self.port in (0, other.port)


@dataclass(frozen=True, kw_only=True)
class Network:
    mode: Mode = "open"
    allow: tuple[Host, ...] = ()  # beside what the mode gives

    @property
    def is_open(self) -> bool:
        return self.mode == "open"

    def is_wider_than(self, other: Network) -> bool:
        return MODES.index(self.mode) < MODES.index(other.mode)


OPEN, SEALED = Network(), Network(mode="sealed")


def parse_host(text: str) -> Host:
    """From `host`, `host:port` or `*.domain`. A ValueError says what is wrong with it."""
    text = text.strip().lower()
    if "/" in text:
        raise ValueError("it has a scheme or a path")
    bare_v6 = text.count(":") > 1 and "[" not in text
    parts = _PARTS.fullmatch(f"[{text}]" if bare_v6 else text)
    if not parts or (parts["port"] and not 0 < int(parts["port"]) < 65536):
        raise ValueError("its port is not a number from 1 to 65535")
    port = int(parts["port"] or 0)
    if parts["v6"] is not None:
        return Host(_address(parts["v6"], wild=bool(parts["wild"])), port)
    name = _ascii(parts["name"]).removesuffix(".")
    if _NUMBER.fullmatch(name.rpartition(".")[2]):
        return Host(_address(name, wild=bool(parts["wild"])), port)
    if "*" in name:
        raise ValueError("a star can stand only at the start, before a dot and a domain")
    if len(name) > LONGEST_NAME or not _NAME.fullmatch(name):
        raise ValueError("it is not a host's name")
    return Host(f"{parts['wild'] or ''}{name}", port)


def _address(text: str, *, wild: bool) -> str:
    try:
        if not wild and "%" not in text:
            return str(ipaddress.ip_address(text))
    except ValueError:
        pass
    raise ValueError("it is not an IP address")


def _ascii(name: str) -> str:
    try:
        return name if name.isascii() else name.encode("idna").decode()
    except UnicodeError:
        raise ValueError("it is not a host's name") from None
