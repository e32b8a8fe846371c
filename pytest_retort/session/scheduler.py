"""An xdist scheduler that hands a worker one cell at a time, when that worker is free.

A worker starts an item only once it knows the next. Binding that next one early would leave
long cells queued behind others, and would buy a cell after -x or a spent budget. So each item is
sent twice, and the worker passes over the echo.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pytest

from pytest_retort.session.controller import Controller

Node = Any  # xdist's WorkerController


class CellScheduler:
    def __init__(self, controller: Controller, worker_count: int) -> None:
        self._controller = controller
        self._worker_count = worker_count
        self._ids: list[str] | None = None
        self._index_of: dict[str, int] = {}
        self._nodes: list[Node] = []
        self._collected: list[Node] = []
        self._busy: dict[Node, str] = {}
        self._echoes: set[Node] = set()
        self._has_begun = False

    @property
    def nodes(self) -> list[Node]:
        return list(self._nodes)

    @property
    def collection_is_completed(self) -> bool:
        return self._has_begun or len(self._collected) >= self._worker_count

    @property
    def has_pending(self) -> bool:
        return self._has_begun and not self.tests_finished

    @property
    def tests_finished(self) -> bool:
        return self._has_begun and not self._busy and not self._controller.has_work

    def add_node(self, node: Node) -> None:
        self._nodes.append(node)

    def add_node_collection(self, node: Node, collection: Sequence[str], *groups: object) -> None:
        names = [self._controller.experiment.name_of(node_id) for node_id in collection]
        if self._ids is not None and names != self._ids:
            raise pytest.UsageError(
                f"The worker {node.gateway.id} collected other cells than the first one did. "
                "Check that the matrix and the plugins are the same on every machine."
            )
        self._ids = names
        self._collected.append(node)

    def schedule(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self._index_of = {name: index for index, name in enumerate(self._ids or ())}
            self._controller.begin(self._index_of)
        self._dispatch()

    def mark_test_complete(self, node: Node, item_index: int, duration: float = 0) -> None:
        if node in self._echoes:
            self._echoes.remove(node)
            return
        self._echoes.add(node)
        self._controller.release(self._busy.pop(node))
        self._dispatch()

    def remove_node(self, node: Node) -> None:
        """Names no crashed item: the controller closes the run, and another worker reports it."""
        for nodes in (self._nodes, self._collected):
            with suppress(ValueError):
                nodes.remove(node)
        if node in self._busy:
            self._controller.release(self._busy.pop(node))
            self._dispatch()

    def _dispatch(self) -> None:
        for node in self._collected:
            if node not in self._busy and not node.shutting_down:
                if (name := self._controller.assign()) is None:
                    return
                self._busy[node] = name
                with suppress(OSError):  # it has just died, and `remove_node` follows
                    node.send_runtest_some([self._index_of[name]] * 2)
