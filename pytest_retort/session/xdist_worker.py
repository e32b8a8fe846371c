"""An xdist worker's side: it asks the controller for its cells, one at a time."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import pytest

from pytest_retort.errors import BadInput
from pytest_retort.launch.recovery import close_orphan
from pytest_retort.locks import hold, is_held
from pytest_retort.session.experiment import Experiment
from pytest_retort.session.link import ChannelLink, RemoteLink
from pytest_retort.session.runner import CellRunner
from pytest_retort.session.signals import Interruption, confirming_ctrl_z
from pytest_retort.store.folder import run_folders


class XdistWorker:
    def __init__(
        self, experiment: Experiment, interruption: Interruption, handed: Mapping[str, Any]
    ) -> None:
        self._context = experiment.context
        self._interruption = interruption
        self._link = (
            RemoteLink(handed["channel"], interruption, experiment.context)
            if handed["remote"]
            else ChannelLink(handed["channel"], interruption)
        )
        self.runner = CellRunner(experiment, interruption, lambda: self._link, handed["worker"])

    def pytest_sessionstart(self) -> None:
        """Send what a session that lost its controller left on this machine."""
        context = self._context
        if not isinstance(self._link, RemoteLink):
            return
        with hold(context.results_dir / "handing-in.lock"):  # one worker of a machine at a time
            for folder in run_folders(context.results_dir):
                with suppress(OSError, BadInput):  # one that is damaged stays, and blocks no other
                    if folder.record.exists() and folder.launch().session != context.session:
                        close_orphan(folder, None, context, "pytest was killed")
                        if not is_held(folder.lock):
                            self._link.deliver(folder)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        """xdist's own loop starts an item only once it has been given the next."""
        with self._interruption.listening(), confirming_ctrl_z():
            self.runner.run_items(session)
        return True
