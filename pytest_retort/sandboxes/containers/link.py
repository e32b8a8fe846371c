"""Many channels over a container's stdin and stdout. `supervisor/main.c` is the other end."""

from __future__ import annotations

import io
import itertools
import os
import socket
import struct
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import IntEnum
from typing import TYPE_CHECKING, Any

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.host.box import LOST

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

HEADER = struct.Struct("<BII")  # ours: the kind, the channel, the size
ENGINE_HEADER = struct.Struct(">BxxxI")  # the engine's, around each piece of output: stream, size
NUMBER = struct.Struct("<I")
WINDOW = 512 * 1024
CHUNK = 65536
STDERR, STDERR_KEPT = 2, 2000


class Kind(IntEnum):
    DATA = 0
    END = 1  # of one direction
    TAKEN = 2  # so many more bytes may be sent
    CLOSE = 3  # both directions, with the reason
    WAITING = 4  # so many more bytes were written by now
    RUN = 5
    ASK = 6
    CONNECT = 7
    LISTEN = 8
    ACCEPTED = 9


class ChannelClosed(BenchError):
    """Before its end: it was refused or reset, or the container has gone."""


class Channel(io.RawIOBase):
    """Bytes both ways. A writer waits while the other side is behind."""

    def __init__(self, link: Link, number: int) -> None:
        self._link, self.number = link, number
        self._changed = threading.Condition()
        self._unread: deque[bytes] = deque()
        self._room, self._owed, self._taken = WINDOW, 0, 0
        self._arrived = self.announced = 0  # bytes in all
        self._ended = False
        self._broken: str | None = None
        self.on_accept: Callable[[Channel], None] = Channel.close

    def readable(self) -> bool:
        return True

    def receive(self, most: int = CHUNK) -> bytes:
        """Empty at the end. Raises ChannelClosed."""
        with self._changed:
            self._changed.wait_for(lambda: self._unread or self._ended or self._broken)
            if not self._unread:
                if self._ended:
                    return b""
                raise ChannelClosed(self._broken)
            data = self._unread.popleft()
            if len(data) > most:
                self._unread.appendleft(data[most:])
                data = data[:most]
            self._taken += len(data)
            taken = self._taken if self._taken >= WINDOW // 4 else 0
            self._taken, self._owed = self._taken - taken, self._owed - taken
        if taken:
            self._link.send(Kind.TAKEN, self.number, NUMBER.pack(taken))
        return data

    def readinto(self, buffer: WriteableBuffer) -> int:
        view = memoryview(buffer)
        data = self.receive(len(view))
        view[: len(data)] = data
        return len(data)

    def send(self, data: bytes) -> None:
        """Raises ChannelClosed."""
        while data:
            with self._changed:
                self._changed.wait_for(lambda: self._room or self._broken)
                if self._broken:
                    raise ChannelClosed(self._broken)
                size = min(self._room, len(data), CHUNK)
                self._room -= size
            self._link.send(Kind.DATA, self.number, data[:size])
            data = data[size:]

    def end(self) -> None:
        """We will send no more."""
        self._link.send(Kind.END, self.number)

    def forget(self) -> None:
        """After `end`: what was sent is still delivered."""
        self._link.channels.pop(self.number, None)

    def close(self) -> None:
        if self._link.channels.pop(self.number, None):
            self._link.send(Kind.CLOSE, self.number)
        self.take(Kind.CLOSE, b"The channel is closed.")

    def __del__(self) -> None:
        """Not `close`, which takes locks."""

    def take(self, kind: int, data: bytes) -> None:
        """A frame from the other side."""
        with self._changed:
            if kind == Kind.DATA and data:
                self._owed += len(data)
                if self._owed > WINDOW:
                    raise ValueError("more than the window")
                self._arrived += len(data)
                self._unread.append(data)
            elif kind == Kind.WAITING:
                self.announced = self._arrived + NUMBER.unpack(data)[0]
            elif kind == Kind.TAKEN:
                self._room += NUMBER.unpack(data)[0]
            elif kind == Kind.END:
                self._ended = True
            elif kind == Kind.CLOSE:
                self._broken = self._broken or data.decode(errors="replace")
            self._changed.notify_all()


class Link:
    """One socket for each direction, since one with TLS is not safe for two threads."""

    def __init__(self, stdin: Any, stdout: Any) -> None:
        """Each is what the SDK's `attach_socket` gives."""
        self._stdin, self._stdout = _socket_of(stdin), _Stdout(_socket_of(stdout))
        self._attachments = stdin, stdout
        self._sending, self._opening = threading.Lock(), threading.Lock()
        self._numbers = itertools.count(1)
        self.greeting = Channel(self, 0)
        self.channels = {0: self.greeting}
        self.gone = threading.Event()
        in_background(self._listen)

    @property
    def complaint(self) -> str:
        return self._stdout.errors.decode(errors="replace").strip()

    def open(self, kind: Kind, words: Iterable[object], count: int = 1) -> list[Channel]:
        encoded = encode(words)
        with self._opening:
            if self.gone.is_set():
                raise ChannelClosed(LOST)
            channels = [Channel(self, next(self._numbers)) for _ in range(count)]
            self.channels.update((channel.number, channel) for channel in channels)
        self.send(kind, channels[0].number, encoded)
        return channels

    def send(self, kind: Kind, number: int, data: bytes = b"") -> None:
        """A failure shows where it is read: the channels close."""
        with self._sending, suppress(OSError):
            self._stdin.sendall(HEADER.pack(kind, number, len(data)) + data)

    def hang_up(self) -> None:
        """The supervisor then ends all that runs, and the container with it."""
        with suppress(OSError):
            self._stdin.shutdown(socket.SHUT_RDWR)

    def _listen(self) -> None:
        with suppress(OSError, ValueError, struct.error):
            frames = io.BufferedReader(self._stdout, 4 * CHUNK)
            while True:
                kind, number, size = HEADER.unpack(frames.read(HEADER.size))
                if size > CHUNK:
                    break
                self._deliver(kind, number, frames.read(size))
        self.hang_up()
        with self._opening:
            self.gone.set()
        for channel in list(self.channels.values()):
            channel.take(Kind.CLOSE, LOST.encode())
        with self._sending:
            self._stdout.close()
            for each in self._attachments:
                each._response.close()
                each.close()

    def _deliver(self, kind: int, number: int, data: bytes) -> None:
        if kind == Kind.ACCEPTED:
            channel = self.channels[number] = Channel(self, number)
            listener = self.channels.get(NUMBER.unpack(data)[0])
            in_background(listener.on_accept if listener else Channel.close, channel)
        elif known := self.channels.get(number):
            known.take(kind, data)


class _Stdout(io.RawIOBase):
    """The container's stdout, taken from the engine's stream of both outputs."""

    def __init__(self, connection: socket.socket) -> None:
        self._source = connection.makefile("rb", buffering=4 * CHUNK)
        self._left = 0
        self.errors = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: WriteableBuffer) -> int:
        while not self._left:
            stream, self._left = ENGINE_HEADER.unpack(self._source.read(ENGINE_HEADER.size))
            if stream >= STDERR:
                self.errors = (self.errors + self._source.read(self._left))[-STDERR_KEPT:]
                self._left = 0
        size = self._source.readinto(memoryview(buffer)[: self._left]) or 0
        self._left -= size
        return size

    def close(self) -> None:
        self._source.close()


def _socket_of(attachment: Any) -> socket.socket:
    connection: socket.socket = getattr(attachment, "_sock", attachment)  # with TLS it is one
    connection.settimeout(None)
    return connection


def encode(words: Iterable[object]) -> bytes:
    encoded = [os.fsencode(str(word)) for word in words]
    if any(b"\0" in word for word in encoded):
        raise BenchError("A program's arguments and variables cannot hold a null byte.")
    return b"".join(word + b"\0" for word in encoded)


def in_background(function: Callable[..., object], *args: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=args, daemon=True)
    thread.start()
    return thread
