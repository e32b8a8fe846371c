"""Ports in and out of a container, over its link: none is published, and no bridge is needed."""

from __future__ import annotations

import socket
import struct
import threading
from contextlib import suppress
from functools import partial

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.containers.link import (
    CHUNK,
    Channel,
    ChannelClosed,
    Kind,
    Link,
    in_background,
)

# Several boxes of one container may expose one port. The last of them serves it.
_listeners: dict[tuple[Link, int], tuple[Channel, list[Ports]]] = {}
_listening = threading.Lock()


class Ports:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._lock = threading.Lock()
        self._reached: dict[int, socket.socket] = {}
        self._exposed: set[int] = set()
        self._connections: dict[socket.socket, Channel] = {}
        self._closed = False

    def reach(self, port: int) -> int:
        with self._lock:
            if port not in self._reached:
                self._reached[port] = socket.create_server(("127.0.0.1", 0))
                in_background(self._accept, self._reached[port], port)
            return int(self._reached[port].getsockname()[1])

    def expose(self, port: int) -> None:
        with _listening:
            if port not in self._exposed:
                if (self._link, port) not in _listeners:
                    _listeners[self._link, port] = self._listen(port), []
                listener, users = _listeners[self._link, port]
                users.append(self)
                listener.on_accept = partial(self._lead_out, port)
                self._exposed.add(port)

    def close(self) -> None:
        with _listening:
            while self._exposed:
                port = self._exposed.pop()
                listener, users = _listeners[self._link, port]
                users.remove(self)
                if users:
                    listener.on_accept = partial(users[-1]._lead_out, port)
                else:
                    _listeners.pop((self._link, port))[0].close()
        with self._lock:
            self._closed = True
            for channel in self._connections.values():
                channel.close()
            for each in (*self._reached.values(), *self._connections):
                with suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)
            for each in self._reached.values():
                each.close()

    def _listen(self, port: int) -> Channel:
        [listener] = self._link.open(Kind.LISTEN, [port])
        try:
            listener.receive()
        except ChannelClosed as error:
            raise BenchError(f"Port {port} in the container: {error}.") from None
        return listener

    def _accept(self, listener: socket.socket, port: int) -> None:
        with suppress(OSError):
            while True:
                in_background(self._lead_in, listener.accept()[0], port)

    def _lead_in(self, client: socket.socket, port: int) -> None:
        with client, suppress(ChannelClosed):
            self._relay(client, self._link.open(Kind.CONNECT, [port])[0])

    def _lead_out(self, port: int, channel: Channel) -> None:
        try:
            server = socket.create_connection(("localhost", port))
        except OSError:
            channel.close()
            return
        with server:
            self._relay(server, channel)

    def _relay(self, connection: socket.socket, channel: Channel) -> None:
        with self._lock:
            if self._closed:
                channel.close()
                return
            self._connections[connection] = channel
        with suppress(OSError):
            # Held back for more, the second piece of a small answer would come 40 ms late.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        inward = in_background(_copy_in, connection, channel)
        try:
            while data := channel.receive():
                connection.sendall(data)
            connection.shutdown(socket.SHUT_WR)
        except OSError:
            inward.join(1)  # an early answer, such as a refusal, still arrives
            channel.close()
        except ChannelClosed:
            channel.close()
            with suppress(OSError):  # closing it then resets it
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                connection.shutdown(socket.SHUT_RD)
        inward.join()
        channel.forget()
        with self._lock:
            del self._connections[connection]


def _copy_in(connection: socket.socket, channel: Channel) -> None:
    with suppress(ChannelClosed, OSError):
        while data := connection.recv(CHUNK):
            channel.send(data)
    channel.end()
