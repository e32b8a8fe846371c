"""An HTTP server on loopback for one box. It lives in a thread, so it ends with this process."""

from __future__ import annotations

import asyncio
import json
import socket
import ssl
import threading
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from http import HTTPStatus
from typing import Any, Self

import h11

from pytest_retort.errors import BenchError

Headers = list[tuple[bytes, bytes]]

CHUNK_BYTES = 2**18
LONGEST_HEAD = 2**16
IDLE_SECONDS = 120  # between requests
HEAD_SECONDS = 5  # from a request's first byte to the end of its headers
LINGER_SECONDS = 1
HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer "
    b"upgrade expect host".split()
)
# What the other end of a connection can cause. Anything else is a fault of ours.
PEER_ERRORS = (OSError, h11.ProtocolError, ssl.CertificateError)


class Refusal(Exception):
    """A request gets this answer from us, and its connection is closed."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Peer:
    """Our end of one HTTP/1.1 connection."""

    def __init__(self, role: Any, reader: asyncio.StreamReader, writer: asyncio.StreamWriter):
        self.http = h11.Connection(role, max_incomplete_event_size=LONGEST_HEAD)
        self.reader, self.writer = reader, writer

    async def receive(self) -> None:
        self.http.receive_data(await self.reader.read(CHUNK_BYTES))

    async def next(self) -> Any:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            await self.receive()
        return event

    async def response(self) -> h11.Response:
        while isinstance(event := await self.next(), h11.InformationalResponse):
            pass
        if not isinstance(event, h11.Response):
            raise ConnectionError("the connection was closed with no answer")
        return event

    async def body(self) -> AsyncIterator[bytes]:
        """Piece by piece, as it comes."""
        if self.http.they_are_waiting_for_100_continue:
            await self.send(h11.InformationalResponse(status_code=100, headers=[]))
        while isinstance(event := await self.next(), h11.Data):
            yield event.data

    async def send(self, *events: Any) -> None:
        self.writer.write(b"".join(self.http.send(event) or b"" for event in events))
        await self.writer.drain()

    def is_reusable(self) -> bool:
        """If so, it is made ready for the next request."""
        if self.http.our_state is h11.DONE and self.http.their_state is h11.DONE:
            self.http.start_next_cycle()
            return True
        return False


def end_to_end(headers: Iterable[tuple[bytes, bytes]], *dropped: bytes) -> Headers:
    """Those to pass on. Of two that state a body's length, the one that h11 went by."""
    pairs = list(headers)
    if any(name == b"transfer-encoding" for name, _ in pairs):
        dropped += (b"content-length",)
    return [pair for pair in pairs if pair[0] not in HOP_BY_HOP and pair[0] not in dropped]


class Server(ABC):
    """A context manager. Closing it ends every request that is under way."""

    name: str

    def __init__(self) -> None:
        self.fault: str | None = None  # why it broke; the box then has no way out
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=256)
        self.port: int = self._listener.getsockname()[1]
        self._thread = threading.Thread(target=self._run, name=self.name, daemon=True)
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()

    @abstractmethod
    async def handle(self, client: Peer, request: h11.Request) -> None:
        """Answer one request, or raise Refusal."""

    def release(self) -> None:  # noqa: B027 - few have anything to release
        """Called in the server's thread, as it ends."""

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(RuntimeError):  # it has broken, and its loop is closed
            self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(2)

    def check(self) -> None:
        if self.fault:
            raise BenchError(self.fault)

    def _run(self) -> None:
        try:
            with self._listener, asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._serve())
        except Exception as error:
            self._broke(error)

    async def _serve(self) -> None:
        self._loop.set_exception_handler(self._heed)
        server = await asyncio.start_server(self._converse, sock=self._listener, limit=CHUNK_BYTES)
        await self._closing.wait()
        server.close()
        self.release()

    def _heed(self, loop: object, report: dict[str, Any]) -> None:
        if "socket" in report:  # it cannot accept, as when we are out of file descriptors
            self._broke(report["exception"])

    def _broke(self, error: BaseException) -> None:
        self.fault = self.fault or f"our {self.name} broke: {type(error).__name__}: {error}"

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client = Peer(h11.SERVER, reader, writer)
        try:
            with suppress(*PEER_ERRORS):
                # asyncio sets this only on sockets that it made itself.
                writer.get_extra_info("socket").setsockopt(
                    socket.IPPROTO_TCP, socket.TCP_NODELAY, 1
                )
                await self._answer_all(client)
                writer.close()
                await writer.wait_closed()
        except Exception as error:
            self._broke(error)
        finally:
            writer.transport.abort()

    async def _answer_all(self, client: Peer) -> None:
        try:
            while isinstance(request := await _next_request(client), h11.Request):
                await self.handle(client, request)
                if not client.is_reusable():
                    return
        except h11.RemoteProtocolError as error:
            await _refuse(client, Refusal(error.error_status_hint, "this is not valid HTTP"))
        except Refusal as refusal:
            await _refuse(client, refusal)


async def _next_request(client: Peer) -> Any:
    if not any(client.http.trailing_data):
        async with asyncio.timeout(IDLE_SECONDS):
            await client.receive()
    try:
        async with asyncio.timeout(HEAD_SECONDS):
            request = await client.next()
    except TimeoutError:
        raise Refusal(408, "the request did not end") from None
    if isinstance(request, h11.Request):
        parts = (request.target, *(part for pair in request.headers for part in pair))
        if sum(map(len, parts)) > LONGEST_HEAD:
            raise Refusal(431, "the request's headers are too long")
    return request


async def _refuse(client: Peer, refusal: Refusal) -> None:
    """In the shape of every model API's errors. An answer that has begun is only cut off."""
    if client.http.our_state not in (h11.IDLE, h11.SEND_RESPONSE):
        return
    error = {"type": "refused", "code": refusal.status, "message": f"pytest-retort: {refusal}"}
    body = json.dumps({"type": "error", "error": error}).encode()
    headers = [("content-type", "application/json"), ("content-length", str(len(body)))]
    reason = HTTPStatus(refusal.status).phrase
    await client.send(
        h11.Response(
            status_code=refusal.status, reason=reason, headers=[*headers, ("connection", "close")]
        )
    )
    await client.send(h11.Data(data=body), h11.EndOfMessage())
    # To close with its bytes unread would reset the connection, and lose the answer.
    client.writer.write_eof()
    async with asyncio.timeout(LINGER_SECONDS):
        while await client.reader.read(CHUNK_BYTES):
            pass
