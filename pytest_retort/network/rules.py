"""Which hosts a box may reach, and at which addresses. Nothing here touches the network."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address
from urllib.parse import urlsplit

from pytest_retort.values.network import Host, parse_host

LOOPBACK = ("localhost", "127.0.0.1", "::1")  # in a box, these names mean the box itself
NAT64 = IPv6Network("64:ff9b::/96")
GLOBAL_UNICAST = IPv6Network("2000::/3")
PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True, kw_only=True)
class Rules:
    allow: tuple[Host, ...] = ()  # each must resolve to public addresses, or to ones named here
    own: tuple[Host, ...] = ()  # the user's own servers, at whatever address
    # These two may take seconds. An index that only an image names is not the user's own.
    is_index: Callable[[Host], bool] = lambda host: False
    is_images_index: Callable[[Host], bool] = lambda host: False

    def lists(self, host: Host) -> bool:
        return any(each.covers(host) for each in (*self.allow, *self.own))

    def barred_address(self, host: Host, addresses: Iterable[str]) -> str | None:
        """The first that a listed host may not lead to."""
        is_named = host.name == "localhost" and self.lists(host)
        if is_named or any(each.covers(host) for each in self.own):
            return None
        for address in addresses:
            named = Host(str(ip_address(address.partition("%")[0])), host.port)
            if not is_public(named.name) and not self.lists(named):
                return named.name
        return None


def is_public(address: str) -> bool:
    found = ip_address(address)
    if isinstance(found, IPv6Address):
        translated = IPv4Address(int(found) & 0xFFFFFFFF) if found in NAT64 else None
        if inner := found.ipv4_mapped or found.sixtofour or translated:
            return is_public(str(inner))
        if found not in GLOBAL_UNICAST:
            return False
    return found.is_global and not found.is_multicast


def host_of(url: str) -> Host | None:
    """The server of an http or https URL. None for any other text."""
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in PORTS and parts.hostname and "*" not in parts.hostname:
            return Host(parse_host(parts.hostname).name, parts.port or PORTS[parts.scheme])
    except ValueError:
        pass
    return None


def hosts_of(urls: Iterable[str | None]) -> tuple[Host, ...]:
    return tuple(dict.fromkeys(host for url in urls if url and (host := host_of(url))))
