"""Keeps what one requirement's checks leave behind from failing another requirement.

A new box and server for each requirement would multiply the time of every score. So the checks
share them, and a requirement that fails after others have used the solution is decided anew, alone.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Generator, Mapping, MutableMapping
from itertools import zip_longest

import pytest

from pytest_retort.scoring.checks.fixtures.observer import HANGS_IN_A_ROW, Observer
from pytest_retort.scoring.checks.wire import Parent
from pytest_retort.scoring.ids import bare

NEVER_RAN = ("did not build", "did not start")


class Leftovers:
    """A pytest plugin. `requirements` and `evidence` are the recorder's, by check."""

    def __init__(
        self,
        parent: Parent,
        observer: Observer,
        requirements: Mapping[str, tuple[str, ...]],
        evidence: MutableMapping[str, str],
    ) -> None:
        self._parent, self._observer = parent, observer
        self._requirements, self._evidence = requirements, evidence
        self._users: set[str] = set()  # the requirements whose checks may have left something
        self._in_doubt: dict[str, None] = {}

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "no_leftovers: it leaves nothing for another to meet")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        result = yield
        evidence, names = self._evidence.get(item.nodeid, ""), self._decided_by(item)
        if evidence and "solution" in getattr(item, "fixturenames", ()):
            self._in_doubt |= {name: None for name in names if self._users - {name}}
        ran = self._observer.last and not evidence.startswith(NEVER_RAN)
        # Any hang leaves something: the later checks' limits are shorter.
        if ran and (evidence.startswith("hung") or not item.get_closest_marker("no_leftovers")):
            self._users.update(names)
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        result = yield
        checks = defaultdict(list)
        for item in session.items:
            for name in self._decided_by(item):
                checks[name].append(item)
        hangs = 0
        for name in list(self._in_doubt):
            if session.shouldstop or hangs == HANGS_IN_A_ROW:
                break
            evidence = self._run_alone(checks[name])
            hangs = hangs + 1 if evidence.startswith(("hung", *NEVER_RAN)) else 0
        return result

    def _run_alone(self, items: list[pytest.Item]) -> str:
        """Returns the first failure's evidence. With no next item, pytest ends all fixtures."""
        self._parent.ask("start_afresh")
        for item, following in zip_longest(items, items[1:]):
            self._evidence.pop(item.nodeid, None)
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        return next(filter(None, (self._evidence.get(item.nodeid) for item in items)), "")

    def _decided_by(self, item: pytest.Item) -> tuple[str, ...]:
        return self._requirements[item.nodeid] or (bare(item.nodeid),)
