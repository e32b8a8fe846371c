"""Calls from the checks' process to its parent.

Each call has a connection of its own, handed over the one socket pair that the two share. So
threads need no lock, and a call cut short by a time limit cannot garble the next. The solution
never holds either end, which is what makes pickle safe here.
"""

from __future__ import annotations

import pickle
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Reply:
    value: Any = None
    descriptors: Sequence[int] = ()


class Parent:
    """The child's end."""

    def __init__(self, link: socket.socket) -> None:
        self._link = link

    def ask(self, name: str, *arguments: object) -> Any:
        return self.exchange(name, *arguments).value

    def exchange(self, name: str, *arguments: object) -> Reply:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            socket.send_fds(self._link, [b"?"], [theirs.fileno()])
            ours.sendall(pickle.dumps((name, arguments)))
            _, descriptors, _, _ = socket.recv_fds(ours, 1, 3)
            return Reply(_load(ours), descriptors)


class ParentCall:
    """One call, as the parent sees it."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self.name, self.arguments = _load(connection)

    def answer(self, reply: Reply) -> None:
        """Returns once the child holds the descriptors, or has given up on the call."""
        with self._connection as connection:
            try:
                socket.send_fds(connection, [b"!"], reply.descriptors)
                connection.sendall(pickle.dumps(reply.value))
                if reply.descriptors:
                    connection.recv(1)
            except ConnectionError:
                return


def next_call(link: socket.socket) -> ParentCall | None:
    """None once the child has ended."""
    while True:
        _, descriptors, _, _ = socket.recv_fds(link, 1, 1)
        if not descriptors:
            return None
        connection = socket.socket(fileno=descriptors[0])
        connection.set_inheritable(False)
        connection.settimeout(link.gettimeout())
        try:
            return ParentCall(connection)
        except (EOFError, pickle.UnpicklingError):
            connection.close()


def _load(connection: socket.socket) -> Any:
    with connection.makefile("rb") as stream:
        return pickle.load(stream)
