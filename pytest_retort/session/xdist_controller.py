"""The controller's side of xdist: what each worker is handed, and the answers to its calls."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import pytest

from pytest_retort.errors import BenchError
from pytest_retort.scheduling.dispatcher import WAIT_SECONDS
from pytest_retort.scheduling.state import WAIT
from pytest_retort.session.controller import Controller
from pytest_retort.session.link import FAILURE, REPLY, STOP, encode
from pytest_retort.session.remote_files import RemoteFiles, is_remote
from pytest_retort.store.folder import RunFolder
from pytest_retort.store.packing import pack, unpack
from pytest_retort.store.serialising import from_plain
from pytest_retort.values.attempt import Usage
from pytest_retort.values.run import Launch

Node = Any  # xdist's WorkerController


class XdistController:
    def __init__(
        self, config: pytest.Config, controller: Controller, handover: Mapping[str, object]
    ) -> None:
        self._controller = controller
        self._handover = handover
        self._remote_files = RemoteFiles(config, controller.experiment)
        self._servers: dict[Node, WorkerServer] = {}
        controller.on_stop.append(self._tell_all_to_stop)

    def pytest_xdist_setupnodes(self, specs: list[Any]) -> None:
        self._controller.worker_count = len(specs)
        self._controller.has_remote_workers = any(map(is_remote, specs))
        if self._controller.has_remote_workers:
            self._remote_files.keep_paths_out_of_arguments()

    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        if is_remote(gateway.spec):
            self._remote_files.send_to(gateway)

    def pytest_configure_node(self, node: Node) -> None:
        server = self._servers[node] = WorkerServer(self._controller, node)
        own = {"channel": server.channel, "remote": server.is_remote, "worker": node.gateway.id}
        node.workerinput["retort"] = {**self._handover, **own}
        threading.Thread(target=server.serve, daemon=True).start()

    @pytest.hookimpl(tryfirst=True)
    def pytest_xdist_make_scheduler(self) -> CellScheduling:
        return CellScheduling(self._controller, self._servers)

    def pytest_testnodedown(self, node: Node) -> None:
        self._controller.worker_ended(node.gateway.id)

    def _tell_all_to_stop(self, reason: str) -> None:
        for server in list(self._servers.values()):
            with suppress(OSError):
                server.channel.send((STOP, reason))


class CellScheduling:
    """xdist's scheduler. It sends no items: it lets each worker ask, once all have collected."""

    def __init__(self, controller: Controller, servers: Mapping[Node, WorkerServer]) -> None:
        self.nodes: list[Node] = []
        self._controller, self._servers = controller, servers
        self._names: list[str] | None = None
        self._collected: list[Node] = []
        self._has_begun = False

    @property
    def collection_is_completed(self) -> bool:
        return self._has_begun or len(self._collected) >= self._controller.worker_count

    @property
    def has_pending(self) -> bool:
        return self._has_begun and not self.tests_finished

    @property
    def tests_finished(self) -> bool:
        return self._has_begun and not self._controller.has_work

    def add_node(self, node: Node) -> None:
        self.nodes.append(node)

    def add_node_collection(self, node: Node, collection: Sequence[str], *groups: object) -> None:
        names = list(map(self._controller.experiment.name_of, collection))
        if self._names is not None and names != self._names:
            raise pytest.UsageError(
                f"The worker {node.gateway.id} collected other cells than the first one did. "
                "Check that the matrix and the plugins are the same on every machine."
            )
        self._names = names
        self._collected.append(node)

    def schedule(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self._controller.begin(set(self._names or ()))
        for node in self._collected:
            self._servers[node].may_start.set()

    def remove_node(self, node: Node) -> None:
        """Names no crashed item: the controller closes the run, and another worker reports it."""
        for nodes in (self.nodes, self._collected):
            with suppress(ValueError):
                nodes.remove(node)


class WorkerServer:
    """Answers one worker, on a thread of its own."""

    def __init__(self, controller: Controller, node: Node) -> None:
        self.channel, self.is_remote = node.gateway.newchannel(), is_remote(node.gateway.spec)
        self.may_start = threading.Event()
        self._controller, self._node = controller, node

    def serve(self) -> None:
        with suppress(OSError, EOFError):  # the worker has died; xdist tells of that
            for method, arguments in self.channel:
                try:
                    answer = REPLY, encode(self._answer(method, arguments))
                except Exception as error:
                    answer = FAILURE, encode(f"{type(error).__name__} in the controller: {error}")
                self.channel.send(answer)

    def _answer(self, method: str, arguments: list[Any]) -> object:
        controller = self._controller
        match method, arguments:
            case "fetch_folder", [run_id]:
                return pack(self._folder(run_id))
            case "store_folder", [run_id, data]:
                unpack(data, self._folder(run_id))
            case "interrupt", [reason]:
                controller.interrupt(reason)
            case "journal", [name, data]:
                launch = from_plain(Launch, data)
                if self.is_remote and not launch.archived:  # the archive is not here yet
                    self._folder(launch.id).write_launch(launch)
                controller.link().journal(name, launch)
            case "progress", [name, usage, seconds]:
                return controller.link().progress(name, from_plain(Usage, usage), seconds)
            case (("finish" | "abandon"), _):
                return getattr(controller.link(), method)(*arguments)
            case (("next_order" | "has_more"), _):
                may_start = self.may_start.wait(WAIT_SECONDS)
                if self._node.shutting_down or (may_start and not controller.has_work):  # -x, say
                    return None
                return getattr(controller.link(), method)(*arguments) if may_start else WAIT
            case _:
                raise BenchError(f"A worker asked for {method!r}. Is it of the same version?")
        return None

    def _folder(self, run_id: str) -> RunFolder:
        if not run_id.replace("-", "").isalnum():
            raise BenchError(f"{run_id!r} is not a run's id.")
        return self._controller.experiment.context.folder(run_id)
