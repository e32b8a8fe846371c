"""Our own way to a server: directly or by the user's proxy, and with the user's certificates."""

from __future__ import annotations

import asyncio
import base64
import ssl
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from ipaddress import ip_address, ip_network
from urllib.parse import unquote, urlsplit

import h11

from pytest_retort.errors import BenchError
from pytest_retort.network.rules import LOOPBACK, host_of
from pytest_retort.network.server import CHUNK_BYTES, PEER_ERRORS, Headers, Peer, Refusal
from pytest_retort.values.network import Host, parse_host

CONNECT_SECONDS = 30
NEXT_ADDRESS_SECONDS = 5
# A user has told whichever of these their agent reads.
CERTIFICATE_FILES = (
    *("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("CODEX_CA_CERTIFICATE", "PIP_CERT"),
)


class Upstream:
    def __init__(self, *envs: Mapping[str, str]) -> None:
        """A later one of `envs` beats an earlier. Raises BenchError for a SOCKS proxy."""
        self._envs = envs
        self._direct = self._variable("no_proxy").replace(",", " ").lower().split()
        self._proxies = {}
        for scheme in ("http", "https"):
            if url := self._variable(f"{scheme}_proxy") or self._variable("all_proxy"):
                self._proxies[scheme] = url if "://" in url else f"http://{url}"
                if not host_of(self._proxies[scheme]):
                    raise BenchError(
                        f"Your proxy for {scheme} is not an HTTP proxy, so ours cannot use it. "
                        f"Set {scheme.upper()}_PROXY to an http:// or https:// address."
                    )

    def proxy_for(self, host: Host, scheme: str) -> str | None:
        if host.name in LOOPBACK or any(_names(entry, host) for entry in self._direct):
            return None
        return self._proxies.get(scheme)

    @cached_property
    def tls(self) -> ssl.SSLContext:
        import httpx2

        context = httpx2.create_ssl_context()
        for file in {self._variable(name.lower()) for name in CERTIFICATE_FILES}:
            with suppress(OSError):  # it is unset or unreadable, and a failed handshake will tell
                context.load_verify_locations(file)
        return context

    async def tunnel(self, host: Host, addresses: Sequence[str] = (), *, tls: bool = False) -> Peer:
        """A connection to `host`, at one of `addresses` if any are given. Raises Refusal."""
        return await self._open(host, addresses, self.proxy_for(host, "https"), True, tls)

    async def plain(self, host: Host, addresses: Sequence[str] = ()) -> Peer:
        """For requests without TLS, which `plain_request` words."""
        return await self._open(host, addresses, self.proxy_for(host, "http"), False, False)

    def plain_request(self, host: Host, method: bytes, path: str, headers: Headers) -> h11.Request:
        if proxy := self.proxy_for(host, "http"):
            path, headers = f"http://{host}{path}", [*headers, *_proxy_login(proxy)]
        return request_to(host, 80, method, path, headers)

    async def _open(
        self, host: Host, addresses: Sequence[str], proxy: str | None, tunnel: bool, tls: bool
    ) -> Peer:
        peer = None
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                if proxy and (hop := host_of(proxy)):
                    peer = await _connect([hop.name], hop.port)
                    if proxy.startswith("https"):
                        await peer.writer.start_tls(self.tls, server_hostname=hop.name)
                    if tunnel:
                        await _ask_for_tunnel(peer, host, proxy)
                else:
                    peer = await _connect(addresses or [host.name], host.port)
                if tls:
                    await peer.writer.start_tls(self.tls, server_hostname=host.name)
                return peer
        except BaseException as error:
            if peer:
                peer.writer.transport.abort()
            if not isinstance(error, PEER_ERRORS):
                raise
            way = " through your proxy" if proxy else ""
            why = str(error) or "no answer"
            raise Refusal(502, f"{host} could not be reached{way}: {why}") from None

    def _variable(self, name: str) -> str:
        for env in reversed(self._envs):
            if name in env or name.upper() in env:
                return (env.get(name) or env.get(name.upper()) or "").strip()
        return ""


def request_to(
    host: Host, usual_port: int, method: bytes, path: str, headers: Headers
) -> h11.Request:
    authority = str(Host(host.name) if host.port == usual_port else host)
    return h11.Request(
        method=method, target=path, headers=[(b"host", authority.encode()), *headers]
    )


def basic_login(url: str) -> str | None:
    """The value of an authorization header, for a URL that names a user."""
    parts = urlsplit(url)
    if parts.username is None:
        return None
    pair = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
    return f"Basic {base64.b64encode(pair.encode()).decode()}"


def _proxy_login(proxy: str) -> Headers:
    login = basic_login(proxy)
    return [(b"proxy-authorization", login.encode())] if login else []


def _names(entry: str, host: Host) -> bool:
    """Whether an entry of NO_PROXY names the host, its domain or its range of addresses."""
    try:
        if "/" in entry:
            return ip_address(host.name) in ip_network(entry, strict=False)
        named = parse_host(entry.lstrip("*."))
    except ValueError:
        return entry == "*"
    return named.covers(host) or Host(f"*.{named.name}", named.port).covers(host)


async def _connect(addresses: Sequence[str], port: int) -> Peer:
    if len(addresses) > 1:
        try:
            async with asyncio.timeout(NEXT_ADDRESS_SECONDS):
                return await _connect(addresses[:1], port)
        except OSError:
            return await _connect(addresses[1:], port)
    return Peer(h11.CLIENT, *await asyncio.open_connection(addresses[0], port, limit=CHUNK_BYTES))


async def _ask_for_tunnel(peer: Peer, host: Host, proxy: str) -> None:
    await peer.send(
        request_to(host, 0, b"CONNECT", str(host), _proxy_login(proxy)), h11.EndOfMessage()
    )
    if not 200 <= (status := (await peer.response()).status_code) < 300:
        raise ConnectionError(f"it answered {status}")
    early, peer.http = peer.http.trailing_data[0], h11.Connection(h11.CLIENT)
    if early:  # a server that speaks first
        peer.http.receive_data(early)
