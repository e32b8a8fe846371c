"""The model gateway: it takes one cell's token, adds the real key, and shows a meter each reply."""

from __future__ import annotations

import asyncio
import hmac
import json
import secrets
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import h11

from pytest_retort.errors import BenchError
from pytest_retort.network.model_requests import Api, Format, format_of, web_use
from pytest_retort.network.rules import host_of
from pytest_retort.network.server import PEER_ERRORS, Headers, Peer, Refusal, Server, end_to_end
from pytest_retort.network.upstream import Upstream, basic_login, request_to

LONGEST_BODY = 32 * 2**20  # as Anthropic's API allows
MOST_BYTES_HELD = 3 * LONGEST_BODY  # of all requests together
LONGEST_ERROR = 2**20
BODY_SECONDS = 15
KEEP_SECONDS = 30  # an idle connection to the provider
GRACE_SECONDS = 2  # a client may leave before the reply's last event, which holds its usage
CREDENTIALS = (b"authorization", b"x-api-key", b"x-goog-api-key", b"api-key")
SHORTEST_SECRET = 8


@dataclass(frozen=True, kw_only=True)
class ModelApi:
    api: Api
    url: str  # the base URL, as the API's own SDK takes it
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)  # the real credential


class Reading(Protocol):
    """Of one request, from when it is let through."""

    def rewrite(self, body: bytes) -> bytes:
        """The request as it is to be sent."""

    def begin(self, status: int, content_type: str) -> None: ...

    def feed(self, data: bytes) -> bytes:
        """What to pass on of this piece of the reply. The last piece is empty."""

    def close(self, problem: str | None) -> None:
        """`problem` is why the provider's reply is missing or cut short."""


class Meter(Protocol):
    def admit(self, form: Format, path: str, body: Mapping[str, Any]) -> Reading | None:
        """Raises Refusal. None means: ask again in a moment."""

    def note_refusal(self, path: str, refusal: Refusal) -> None: ...


class Gateway(Server):
    name = "model gateway"

    def __init__(self, model: ModelApi, upstream: Upstream, meter: Meter, *, sealed: bool) -> None:
        host, base = host_of(model.url), urlsplit(model.url.strip())
        if host is None:
            raise BenchError("The model's base URL is not an http:// or https:// address.")
        if not all(value.isascii() and value.isprintable() for value in model.headers.values()):
            raise BenchError("The model's key holds a character that no header can. Set it anew.")
        self._model, self._upstream, self._meter, self._sealed = model, upstream, meter, sealed
        self._host, self._base, self._is_tls = host, base, base.scheme == "https"
        if self._is_tls:
            _ = upstream.tls  # loads the certificates, outside the agent's clock
        login = {"authorization": value} if (value := basic_login(model.url)) else {}
        credentials = {**model.headers, **login}
        self._credentials = [(name.encode(), text.encode()) for name, text in credentials.items()]
        self._idle: list[tuple[float, Peer]] = []
        self._bytes_held = 0
        super().__init__()
        self.token = f"retort-{secrets.token_hex(24)}"
        self._prefix = "/v1" if model.api == "openai" else ""  # its base URLs end in the version
        self.url = f"http://127.0.0.1:{self.port}{self._prefix}"

    async def handle(self, client: Peer, request: h11.Request) -> None:
        path, _, query = request.target.decode("latin-1").partition("?")
        form = format_of(self._model.api, path) if request.method == b"POST" else None
        try:
            if not self._has_token(request, query):
                raise Refusal(401, "this is not the token of this run")
            if form is None:
                status = 404 if request.method == b"GET" else 403
                raise Refusal(status, "the gateway forwards only requests to a model")
            async with self._body(client, request) as body:
                parsed = self._checked(body)
                while (reading := self._meter.admit(form, path, parsed)) is None:
                    await asyncio.sleep(0.02)
                del parsed
                await self._exchange(client, request, reading.rewrite(body), reading)
        except Refusal as refusal:
            if refusal.status != 502:  # which is the provider's doing, and has its reading
                self._meter.note_refusal(path, refusal)
            raise

    def release(self) -> None:
        for _, server in self._idle:
            server.writer.transport.abort()

    def _has_token(self, request: h11.Request, query: str) -> bool:
        values = [value for name, value in request.headers if name in CREDENTIALS]
        values += [value.encode() for name, value in parse_qsl(query) if name == "key"]
        return any(hmac.compare_digest(v.rpartition(b" ")[2], self.token.encode()) for v in values)

    @asynccontextmanager
    async def _body(self, client: Peer, request: h11.Request) -> AsyncIterator[bytes]:
        headers, body, held = dict(request.headers), bytearray(), 0
        too_large = Refusal(413, f"a request may hold {LONGEST_BODY // 2**20} MB at most")
        if int(headers.get(b"content-length", 0)) > LONGEST_BODY:
            raise too_large
        try:
            try:
                async with asyncio.timeout(BODY_SECONDS):
                    async for data in client.body():
                        body += data
                        held += len(data)
                        self._bytes_held += len(data)
                        if held > LONGEST_BODY or self._bytes_held > MOST_BYTES_HELD:
                            raise too_large
            except TimeoutError:
                raise Refusal(408, "the request did not end") from None
            whole = bytes(body)
            body.clear()
            yield whole
        finally:
            self._bytes_held -= held

    def _checked(self, body: bytes) -> dict[str, Any]:
        try:
            parsed = json.loads(body, object_pairs_hook=_without_repeats)
        except (ValueError, RecursionError):
            parsed = None
        if not isinstance(parsed, dict):
            raise Refusal(400, "the request is not one plain JSON object")
        if parsed.get("background"):
            raise Refusal(400, "a reply in the background could not be counted")
        if self._sealed and (use := web_use(parsed)):
            raise Refusal(403, f"{use} would reach the web through the provider, and is refused")
        return parsed

    async def _exchange(
        self, client: Peer, request: h11.Request, body: bytes, reading: Reading
    ) -> None:
        """A client that has gone is not paid for any further."""
        forwarding = asyncio.create_task(self._forward(client, request, body, reading))
        leaving = asyncio.create_task(_until_gone(client))
        try:
            await asyncio.wait([forwarding, leaving], return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait_for(forwarding, GRACE_SECONDS)
        finally:
            forwarding.cancel()
            leaving.cancel()
            await asyncio.wait([forwarding, leaving])

    async def _forward(
        self, client: Peer, request: h11.Request, body: bytes, reading: Reading
    ) -> None:
        server, problem = None, None
        try:
            server = await self._connection()
            await server.send(
                self._request(request, len(body)), h11.Data(data=body), h11.EndOfMessage()
            )
            await self._pass_reply(server, client, reading)
            rest = reading.feed(b"")
            if server.is_reusable():
                self._idle.append((time.monotonic(), server))
                server = None
        except (Refusal, *PEER_ERRORS) as error:
            problem = str(error) if isinstance(error, Refusal) else f"{self._host}: {error}"
            raise Refusal(502, problem) from None
        finally:
            if server:
                server.writer.transport.abort()
            reading.close(problem)
        _tell(client, h11.Data(data=rest), h11.EndOfMessage())  # once the meter knows all

    async def _pass_reply(self, server: Peer, client: Peer, reading: Reading) -> None:
        answer = await server.response()
        status, kind = answer.status_code, dict(answer.headers).get(b"content-type", b"")
        reading.begin(status, kind.decode("latin-1"))
        headers = end_to_end(answer.headers, b"content-length", b"transfer-encoding", b"set-cookie")
        headers = [(name, self._masked(value)) for name, value in headers]
        _tell(client, h11.Response(status_code=status, reason=answer.reason, headers=headers))
        async for data in server.body() if status == 200 else self._error_body(server):
            if passed := reading.feed(data):
                _tell(client, h11.Data(data=passed))
                if not client.writer.is_closing():
                    await asyncio.gather(client.writer.drain(), return_exceptions=True)

    async def _error_body(self, server: Peer) -> AsyncIterator[bytes]:
        """A server that refuses a key may quote it."""
        whole = b""
        async for data in server.body():
            if len(whole := whole + data) > LONGEST_ERROR:
                break
        if whole:
            yield self._masked(whole)

    def _masked(self, data: bytes) -> bytes:
        for _, value in self._credentials:
            if len(key := value.rpartition(b" ")[2]) >= SHORTEST_SECRET:
                data = data.replace(key, b"[redacted]")
        return data

    async def _connection(self) -> Peer:
        while self._idle:
            since, server = self._idle.pop()
            is_closed = server.reader.at_eof() or server.writer.is_closing()
            if not is_closed and time.monotonic() - since < KEEP_SECONDS:
                return server
            server.writer.transport.abort()
        if self._is_tls:
            return await self._upstream.tunnel(self._host, tls=True)
        return await self._upstream.plain(self._host)

    def _request(self, asked: h11.Request, length: int) -> h11.Request:
        path, _, query = asked.target.decode("latin-1").partition("?")
        pairs = [pair for pair in parse_qsl(query) if pair[0] != "key"] + parse_qsl(
            self._base.query
        )
        path = quote(self._base.path.rstrip("/"), safe="/%:@") + path.removeprefix(self._prefix)
        path += f"?{urlencode(pairs)}" if pairs else ""
        dropped = (b"content-length", b"transfer-encoding", b"accept-encoding", *CREDENTIALS)
        headers: Headers = [*end_to_end(asked.headers, *dropped), *self._credentials]
        headers += [(b"content-length", b"%d" % length), (b"accept-encoding", b"identity")]
        if self._is_tls:
            return request_to(self._host, 443, b"POST", path, headers)
        return self._upstream.plain_request(self._host, b"POST", path, headers)


def _tell(client: Peer, *events: Any) -> None:
    """A client that has gone is no reason to stop reading the reply."""
    data = b"".join(client.http.send(e) or b"" for e in events if getattr(e, "data", True))
    if not client.writer.is_closing():
        client.writer.write(data)


async def _until_gone(client: Peer) -> None:
    try:
        await client.receive()
    except OSError:
        return
    if not client.http.trailing_data[1]:  # it has sent its next request early
        await asyncio.Event().wait()


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Of two keys that are the same, the provider might heed the one that we did not check."""
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError
    return found
