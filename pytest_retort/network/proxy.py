"""The allow-list proxy. It tunnels TLS, and never breaks it open."""

from __future__ import annotations

import asyncio
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

import h11

from pytest_retort.network.rules import Rules, host_of
from pytest_retort.network.server import (
    CHUNK_BYTES,
    LONGEST_HEAD,
    Peer,
    Refusal,
    Server,
    end_to_end,
)
from pytest_retort.network.upstream import Upstream
from pytest_retort.values.network import Host, parse_host

TLS_HANDSHAKE = b"\x16"


class Proxy(Server):
    name = "proxy"

    def __init__(self, rules: Rules, upstream: Upstream, refused: Callable[[Host], None]) -> None:
        super().__init__()
        self._rules, self._upstream, self._refused = rules, upstream, refused
        self.passed_listed = False  # a request for a host that the rules list by name

    async def handle(self, client: Peer, request: h11.Request) -> None:
        target, is_tunnel = request.target.decode("latin-1"), request.method == b"CONNECT"
        host = host_of(f"https://{target}" if is_tunnel else target)
        if host is None or not (is_tunnel or target.lower().startswith("http://")):
            raise Refusal(400, "a proxy takes CONNECT host:port, or a whole http:// URL")
        addresses = await self._admit(host, "https" if is_tunnel else "http")
        server = await (self._upstream.tunnel if is_tunnel else self._upstream.plain)(
            host, addresses
        )
        self.passed_listed |= self._rules.lists(host)
        try:
            if is_tunnel:
                await self._tunnel(client, server, host)
            else:
                await self._forward(client, server, host, request)
        finally:
            server.writer.transport.abort()

    async def _admit(self, host: Host, scheme: str) -> list[str]:
        """The addresses that were checked: a second look-up could give others."""
        rules = self._rules
        if not rules.lists(host):  # such a name is not even looked up, which would tell of it
            if await asyncio.to_thread(rules.is_index, host):
                return []
            if not await asyncio.to_thread(rules.is_images_index, host):
                raise self._refusal(host, f"{host} is not among the hosts that this run may reach")
        try:
            loop = asyncio.get_running_loop()
            found = await loop.getaddrinfo(host.name, host.port, type=socket.SOCK_STREAM)
        except OSError as error:
            if self._upstream.proxy_for(host, scheme):  # which may know names that we do not
                return []
            raise Refusal(502, f"{host.name} could not be found: {error}") from None
        addresses = list(dict.fromkeys(str(each[4][0]) for each in found))
        barred = rules.barred_address(host, addresses)
        if barred and not await asyncio.to_thread(rules.is_index, host):
            self._refused(Host(barred, host.port))  # it is the address that `allow` lacks
            raise self._refusal(host, f"{host} leads to the private address {barred}")
        return addresses

    def _refusal(self, host: Host, why: str) -> Refusal:
        self._refused(host)
        return Refusal(403, why)

    async def _forward(self, client: Peer, server: Peer, host: Host, request: h11.Request) -> None:
        url = urlsplit(request.target.decode("latin-1"))
        path = (url.path or "/") + (f"?{url.query}" if url.query else "")
        headers = end_to_end(request.headers)
        await server.send(self._upstream.plain_request(host, request.method, path, headers))
        await _pass_body(client, server)
        try:
            answer = await server.response()
        except (OSError, h11.ProtocolError) as error:
            raise Refusal(502, f"{host} gave no valid answer: {error}") from None
        headers = end_to_end(answer.headers)
        await client.send(
            h11.Response(status_code=answer.status_code, reason=answer.reason, headers=headers)
        )
        await _pass_body(server, client)

    async def _tunnel(self, client: Peer, server: Peer, host: Host) -> None:
        if not isinstance(await client.next(), h11.EndOfMessage):
            raise Refusal(400, "CONNECT has no body")
        await client.send(h11.Response(status_code=200, reason="Connected", headers=[]))

        async def upload() -> None:
            first, name = await _opening(client)
            # One address often serves many sites, and picks one by this name.
            if (
                name
                and name.name != host.name
                and not self._rules.lists(Host(name.name, host.port))
            ):
                raise self._refusal(Host(name.name, host.port), "another host was asked for")
            await _copy(first, client, server)

        download = _copy(server.http.trailing_data[0], server, client)
        tasks = [asyncio.create_task(each) for each in (upload(), download)]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()


async def _pass_body(source: Peer, sink: Peer) -> None:
    async for data in source.body():
        await sink.send(h11.Data(data=data))
    await sink.send(h11.EndOfMessage())


async def _copy(first: bytes, source: Peer, sink: Peer) -> None:
    data = first or await source.reader.read(CHUNK_BYTES)
    while data:
        sink.writer.write(data)
        await sink.writer.drain()
        data = await source.reader.read(CHUNK_BYTES)
    if sink.writer.can_write_eof():
        sink.writer.write_eof()
    else:
        sink.writer.close()


async def _opening(client: Peer) -> tuple[bytes, Host | None]:
    """A tunnel's first bytes, and if they open TLS, the server that they ask for in the clear."""
    data = seen = client.http.trailing_data[0] or await client.reader.read(CHUNK_BYTES)
    if not seen.startswith(TLS_HANDSHAKE):
        return seen, None
    names: list[str | None] = []
    context, incoming = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.MemoryBIO()
    context.sni_callback = lambda _, name, __: names.append(name)
    parser = context.wrap_bio(incoming, ssl.MemoryBIO(), server_side=True)
    while data and len(seen) < LONGEST_HEAD:
        incoming.write(data)
        try:
            parser.do_handshake()  # with no certificate it fails, once it has read the greeting
        except ssl.SSLWantReadError:
            if not names:
                seen += (data := await client.reader.read(CHUNK_BYTES))
                continue
        except ssl.SSLError:
            pass
        break
    with suppress(ValueError):
        if names:
            return seen, parse_host(names[0]) if names[0] else None
    raise Refusal(400, "this is no greeting of TLS")
