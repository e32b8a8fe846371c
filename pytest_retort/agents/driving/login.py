"""Shares the user's login with a box, without showing it anything else of theirs.

A CLI renews its tokens as it runs, and the old refresh token then dies. So all cells share one
copy of the tokens, and each renewal is carried back to the user's file at once. If we are killed
between the two, the next run carries it back. Claude Code orders its renewals by a lock. Codex does
not, so while its tokens are due for renewal, its cells start one at a time. So do Claude Code's in
containers, each of which has a copy of its own.
"""

from __future__ import annotations

import fcntl
import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pytest_retort.agents.logs.events import Event, parse, table, text
from pytest_retort.agents.logs.files import read_untrusted
from pytest_retort.digests import digest
from pytest_retort.sandboxes.protocol import Box, Mount, SecretMount
from pytest_retort.trees import remove

RENEWS_SECONDS_EARLY = 305  # a CLI's own five minutes, and time to start
RENEWAL_SECONDS = 30  # after this, one that fails holds the other cells back no longer


@dataclass(frozen=True, kw_only=True)
class LoginFile:
    """A CLI's JSON file of tokens in the user's home."""

    path: Path
    section: str  # the key of the object that holds the tokens
    refresh_key: str  # in that object
    also: tuple[str, ...] = ()  # further keys that belong to the login
    is_due: Callable[[Event], bool] = lambda tokens: False  # for a CLI that renews with no lock

    def read(self, path: Path | None = None) -> Event:
        """The login in the user's file or in a copy. Empty if it holds none."""
        content = parse(read_untrusted(path or self.path.resolve()))
        tokens = table(content.get(self.section))
        if not any("access" in name.lower() and text(value) for name, value in tokens.items()):
            return {}
        return {key: content[key] for key in (self.section, *self.also) if key in content}

    def secrets(self, login: Event | None = None) -> dict[str, str]:
        tokens = table((login or self.read()).get(self.section))
        return {name: text(value) for name, value in tokens.items() if "token" in name.lower()}

    @property
    def state(self) -> Path:
        base = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
        return base / "pytest-retort" / "logins" / digest(self.path)

    def mount(self) -> Mount:
        self.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.state / "shared").mkdir(exist_ok=True)
        return SecretMount(path=self.state / "shared", mode="write")


class SharedLogin:
    def __init__(self, file: LoginFile, link: Path) -> None:
        self._file, self._link = file, link.parent.resolve() / link.name
        # One folder down, since Claude Code makes a lock beside the folder.
        self.folder = file.mount().path / "login"
        self.copy = self.folder / file.path.name
        self._agreed = file.state / "agreed"  # a digest of what both sides last held
        self.turn = ExitStack()  # holds the other cells back while this one renews
        self._turn_ends = 0.0

    def await_turn(self) -> None:
        """Returns once the tokens are fresh, or this cell alone is about to renew them."""
        self.turn.enter_context(_locked(self._file.state / "renew.lock", fcntl.LOCK_EX))
        self._turn_ends = time.monotonic() + RENEWAL_SECONDS
        self.sync()

    def try_sync(self, box: Box | None = None) -> list[str]:
        """Carry a renewal from either side to the other, and return the tokens now in use."""
        try:
            return list(self._file.secrets(self.sync(box)).values())
        except OSError:
            return []  # tried again in a moment, and at the end

    def sync(self, box: Box | None = None) -> Event:
        login = self._exchange(box)
        is_due = self._file.is_due(table(login.get(self._file.section)))
        if not is_due or time.monotonic() > self._turn_ends:
            self.turn.close()
        return login

    def _exchange(self, box: Box | None) -> Event:
        with _locked(self._file.state / "sync.lock", fcntl.LOCK_EX):
            if self.folder.is_symlink():
                self.folder.unlink()
            self.folder.mkdir(exist_ok=True)
            if box:  # under the lock, or another cell's failed renewal could cover this one's
                box.sync(self.copy, self._link)
            self._take_in_replaced_link()
            users, shared = self._file.read(), self._file.read(self.copy)
            agreed = read_untrusted(self._agreed).decode()
            if not users:  # they have logged out, which is not ours to undo
                return shared
            if shared != users and digest(users) == agreed and self._is_renewal(shared):
                real = self._file.path.resolve()
                _write(real, json.dumps({**parse(read_untrusted(real)), **shared}))
                users = shared
            elif shared != users and not (digest(users) == agreed and self._is_half_written()):
                _write(self.copy, json.dumps(users))
            if digest(users) != agreed:
                _write(self._agreed, digest(users))
            return users

    def _is_renewal(self, login: Event) -> bool:
        """A CLI blanks the tokens when a renewal fails. That must never reach the user's file."""
        return bool(text(table(login.get(self._file.section)).get(self._file.refresh_key)))

    def _is_half_written(self) -> bool:
        return self.copy.is_file() and not parse(read_untrusted(self.copy))

    def _take_in_replaced_link(self) -> None:
        """Older CLIs put a new file in the link's place."""
        if self._link.parent.resolve() != self._link.parent:
            return  # the agent has made its folder a link, which may lead to the user's own
        if self._is_renewal(login := self._file.read(self._link)):
            _write(self.copy, json.dumps(login))
            self._link.unlink()
            self._link.symlink_to(self.copy)


@contextmanager
def private_config(folder: Path, file: LoginFile | None) -> Iterator[SharedLogin | None]:
    """An empty settings folder for one run, holding a link to the login if there is one.

    It is removed afterwards, since the scorer's box has the same HOME.
    """
    remove(folder)
    folder.mkdir(mode=0o700, parents=True)
    try:
        if file is None:
            yield None
        else:
            with _shared(file, folder / file.path.name) as login:
                yield login
    finally:
        remove(folder)


@contextmanager
def _shared(file: LoginFile, link: Path) -> Iterator[SharedLogin]:
    login = SharedLogin(file, link)
    with _locked(file.state / "use.lock", fcntl.LOCK_SH), login.turn:
        if not file.read(login.copy):
            remove(login.copy)
        login.await_turn()
        link.symlink_to(login.copy)
        try:
            yield login
        finally:
            login.try_sync()
    # The last cell to end removes the copy, unless it holds tokens that the user lacks.
    with suppress(OSError), _locked(file.state / "use.lock", fcntl.LOCK_EX | fcntl.LOCK_NB):
        login.sync()
        remove(login.folder)


@contextmanager
def _locked(path: Path, how: int) -> Iterator[None]:
    with path.open("a") as lock:
        fcntl.flock(lock, how)
        yield


def _write(path: Path, content: str) -> None:
    """All or nothing, and for the owner's eyes alone."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as new:
        new.write(content)
    Path(new.name).replace(path)
