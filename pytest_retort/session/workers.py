"""The controller's side of xdist: what each worker is handed, and the answers to its calls."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import pytest

from pytest_retort.errors import BenchError
from pytest_retort.session.channel import FAILURE, REPLY, STOP, encode
from pytest_retort.session.controller import Controller
from pytest_retort.session.mirror import Mirror, is_remote
from pytest_retort.session.scheduler import CellScheduler
from pytest_retort.store.folder import RunFolder
from pytest_retort.store.packing import pack, unpack
from pytest_retort.store.serialising import from_plain
from pytest_retort.values.attempt import Usage
from pytest_retort.values.run import Launch


class Workers:
    def __init__(
        self, config: pytest.Config, controller: Controller, handover: Mapping[str, object]
    ) -> None:
        self._controller = controller
        self._handover = handover
        self._mirror = Mirror(config, controller.experiment)
        self._channels: list[Any] = []
        controller.on_stop.append(self._tell_all_to_stop)

    def pytest_xdist_setupnodes(self, specs: list[Any]) -> None:
        self._controller.worker_count = len(specs)
        self._controller.has_remote_workers = any(map(is_remote, specs))
        if self._controller.has_remote_workers:
            self._mirror.keep_paths_out_of_arguments()

    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        if is_remote(gateway.spec):
            self._mirror.send_to(gateway)

    def pytest_configure_node(self, node: Any) -> None:
        channel, remote = node.gateway.newchannel(), is_remote(node.gateway.spec)
        node.workerinput["retort"] = {**self._handover, "channel": channel, "remote": remote}
        self._channels.append(channel)
        desk = WorkerServer(self._controller, remote=remote)
        threading.Thread(target=desk.serve, args=(channel,), daemon=True).start()

    @pytest.hookimpl(tryfirst=True)
    def pytest_xdist_make_scheduler(self) -> CellScheduler:
        return CellScheduler(self._controller, self._controller.worker_count)

    def _tell_all_to_stop(self, reason: str) -> None:
        for channel in self._channels:
            with suppress(OSError):
                channel.send((STOP, reason))


class WorkerServer:
    """Answers one worker, on a thread of its own."""

    def __init__(self, controller: Controller, *, remote: bool) -> None:
        self._controller = controller
        self._remote = remote

    def serve(self, channel: Any) -> None:
        with suppress(OSError, EOFError):  # the worker has died; the scheduler hears of it
            for method, arguments in channel:
                try:
                    answer = REPLY, encode(self._answer(method, arguments))
                except Exception as error:
                    answer = FAILURE, encode(f"{type(error).__name__} in the controller: {error}")
                channel.send(answer)

    def _answer(self, method: str, arguments: list[Any]) -> object:
        match method, arguments:
            case "lend", [run_id]:
                return pack(self._folder(run_id))
            case "deliver", [run_id, data]:
                unpack(data, self._folder(run_id))
                return None
        link = self._controller.link()
        match method, arguments:
            case "journal", [name, data]:
                launch = from_plain(Launch, data)
                if self._remote and not launch.archived:  # the archive is not here yet
                    self._folder(launch.id).write_launch(launch)
                link.journal(name, launch)
                return None
            case "progress", [name, usage, seconds]:
                return link.progress(name, from_plain(Usage, usage), seconds)
            case (("ask" | "finish" | "abandon" | "interrupt"), _):
                return getattr(link, method)(*arguments)
        raise BenchError(f"A worker asked for {method!r}. Is its pytest-retort the same version?")

    def _folder(self, run_id: str) -> RunFolder:
        if not run_id.replace("-", "").isalnum():
            raise BenchError(f"{run_id!r} is not a run's id.")
        return self._controller.experiment.context.folder(run_id)
