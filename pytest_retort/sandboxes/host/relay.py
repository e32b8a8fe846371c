"""Ports in and out of a box that has a network of its own.

The supervisor makes sockets in the box's network and hands them to us over its Unix socket.
"""

from __future__ import annotations

import socket
import struct
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from weakref import WeakSet

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.host.box import MOST_FDS, SupervisedBox

# To one exposed port. Further ones wait, so that a box cannot use up our file descriptors.
MOST_CONNECTIONS = 128


class RelayedBox(SupervisedBox):
    """A box with a network of its own."""

    def __init__(
        self,
        control: socket.socket,
        resources: ExitStack,
        *,
        cwd: Path,
        env: Mapping[str, str],
    ) -> None:
        super().__init__(control, resources, cwd=cwd, env=env)
        self._reached: dict[int, int] = {}
        self._exposed: set[int] = set()
        self._sockets: WeakSet[socket.socket] = WeakSet()
        self._spare: dict[int, list[socket.socket]] = {socket.AF_INET: [], socket.AF_INET6: []}
        resources.callback(self._shut_sockets)

    def reach(self, port: int) -> int:
        with self._lock:
            if port not in self._reached:
                listener = socket.create_server(("127.0.0.1", 0))
                self._reached[port] = listener.getsockname()[1]
                self._serve(listener, lambda: self._connect_inside(port))
            return self._reached[port]

    def expose(self, port: int) -> None:
        with self._lock:
            if port not in self._exposed:
                listener = self._sockets_inside(do="listen", port=port)[0]
                self._exposed.add(port)
                self._serve(
                    listener,
                    lambda: socket.create_connection(("localhost", port)),
                    MOST_CONNECTIONS,
                )

    def _sockets_inside(self, **request: object) -> list[socket.socket]:
        reply, fds = self.ask(**request)
        if not fds:
            raise BenchError(f"No port could be opened in the sandbox: {reply.get('error')}.")
        return [socket.socket(fileno=fd) for fd in fds]

    def _connect_inside(self, port: int) -> socket.socket:
        """A server on `localhost` may have taken either address."""
        for family, address in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
            with self._lock:
                # A socket stays in the network where it was made. To ask for each takes 5 ms.
                spare = self._spare[family]
                spare += (
                    []
                    if spare
                    else self._sockets_inside(do="sockets", family=family, count=MOST_FDS)
                )
                connection = spare.pop()
            if not connection.connect_ex((address, port)):
                return connection
            connection.close()
        raise ConnectionRefusedError

    def _serve(
        self, listener: socket.socket, connect: Callable[[], socket.socket], most: int = sys.maxsize
    ) -> None:
        room = threading.Semaphore(most)

        def relay(client: socket.socket) -> None:
            try:
                self._relay(client, connect)
            finally:
                room.release()

        def accept() -> None:
            with listener, suppress(OSError):
                while room.acquire():
                    _in_background(relay, listener.accept()[0])

        self._sockets.add(listener)
        _in_background(accept)

    def _relay(self, client: socket.socket, connect: Callable[[], socket.socket]) -> None:
        with client:
            try:
                server = connect()
            except (OSError, BenchError):
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                return
            with server:
                with self._lock:
                    self._sockets.update((client, server))
                answering = _in_background(_copy, server, client)
                _copy(client, server)
                answering.join()

    def _shut_sockets(self) -> None:
        with self._lock:
            for spare in self._spare.values():
                while spare:
                    spare.pop().close()
            for each in self._sockets:
                with suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        # Held back for more, the second piece of a small answer would come 40 ms late.
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _in_background(function: Callable[..., None], *args: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=args, daemon=True)
    thread.start()
    return thread
