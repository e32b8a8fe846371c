"""Finds the hosts of the user's package indexes, no further than a box's requests make it."""

from __future__ import annotations

import json
import os
import re
import shutil
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from pytest_retort.digests import digest
from pytest_retort.errors import BenchError
from pytest_retort.languages.python_parts.venv import uv_mount
from pytest_retort.network.indexes import QUESTIONS, Index, Question, indexes_in
from pytest_retort.network.rules import LOOPBACK, host_of, hosts_of
from pytest_retort.network.upstream import Upstream
from pytest_retort.sandboxes.bubblewrap import Bubblewrap
from pytest_retort.sandboxes.host.environment import NETWORK, network_settings, settings_text
from pytest_retort.sandboxes.protocol import BoxSpec, Sandbox
from pytest_retort.task.checkout import cache_root
from pytest_retort.values.cell import SandboxSettings
from pytest_retort.values.network import Host, parse_host
from pytest_retort.workspace.places import Folders

KEPT_SECONDS = 24 * 3600
RETRY_SECONDS = 5  # an index that gave no answer
ASKING_SECONDS = 60
SYSTEM_SETTINGS = ("/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml", "/etc/npmrc")


def all_settings_text() -> str:
    files = [Path(name) for name in SYSTEM_SETTINGS if os.access(name, os.R_OK)]
    return "\n".join([settings_text(), *(file.read_text(errors="replace") for file in files)])


class Indexes:
    """Of one cell. Nothing that the cell's boxes can write has a say in them."""

    def __init__(self, spec: BoxSpec, upstream: Upstream, image: Sandbox | None = None) -> None:
        """This machine's; or those of the tools in a box of `image`, which may be a stranger's."""
        self._sandbox, self._is_own = image or Bubblewrap(), image is None
        self._spec, self._upstream = spec, upstream
        self._env = {name: value for name, value in spec.env.items() if NETWORK.fullmatch(name)}
        self._settings = network_settings() | self._env, all_settings_text()
        self._set = indexes_in(*self._settings) if self._is_own else set()
        self._asked: set[Index] | None = None
        self._files: dict[Index, tuple[Host, ...]] = {}
        self._tried_at = -float("inf")
        self._lock = threading.Lock()

    def prepare(self) -> None:
        """Learn ahead what needs no other machine, so that it is not on the agent's clock."""
        with self._lock:
            self._find_files(each for each in self._all() if _is_on_loopback(each))

    def known(self) -> tuple[Host, ...]:
        named = hosts_of(each.url for each in self._set | (self._asked or set()))
        return (*named, *(host for hosts in list(self._files.values()) for host in hosts))

    def has(self, host: Host) -> bool:
        if host in self.known():
            return True
        with self._lock:
            indexes = self._all()
            if host not in self.known() and time.monotonic() - self._tried_at > RETRY_SECONDS:
                self._find_files(indexes)
                self._tried_at = time.monotonic()
            return host in self.known()

    def _all(self) -> set[Index]:
        if self._asked is None:
            name = digest(self._settings, _tools_place(self._sandbox, self._spec), repr(QUESTIONS))
            can_ask = not (self._is_own and self._sandbox.problem(SandboxSettings()))
            answers = (can_ask and _remembered(name, self._ask_tools)) or []
            self._asked = {Index(*answer.split(" ", 1)) for answer in answers}
        named = {host_of(each.url) for each in self._set}  # there, with its password
        return self._set | {each for each in self._asked if host_of(each.url) not in named}

    def _ask_tools(self) -> list[str]:
        # Beside the cell's own folder: a Docker engine may see no other.
        place = Folders(self._spec.root.parent, f"indexes-{uuid.uuid4().hex[:12]}")
        root, uv = place.root, uv_mount()
        with place.disposable(), ExitStack() as stack:
            stack.callback(place.remove)
            spec = replace(
                self._spec,
                **{part: root / part for part in ("cwd", "home", "tmp")},  # type: ignore[arg-type]
                run_id=place.run_id,
                root=root,
                env=self._env,
                path=(),
                mounts=(uv,),
                routed=False,
            )

            def ask(question: Question) -> list[str]:
                said = box.run(["sh", "-c", question.script, str(uv.path)], timeout=ASKING_SECONDS)
                if said.timed_out:  # its index would be refused for as long as this is kept
                    raise BenchError(f"`{question.script}` did not say where its index is")
                urls = re.findall(question.answer, f"{said.stdout}\n{said.stderr}")
                return [f"{question.kind} {re.sub('//[^/]*@', '//', url)}" for url in urls]

            with self._sandbox.open(spec) as box, ThreadPoolExecutor(4) as pool:
                return [answer for answers in pool.map(ask, QUESTIONS) for answer in answers]

    def _find_files(self, indexes: Iterable[Index]) -> None:
        wanted = [each for each in indexes if each.kind != "other" and each not in self._files]
        with ThreadPoolExecutor() as pool:
            for index, hosts in zip(wanted, pool.map(self._file_hosts, wanted), strict=True):
                if hosts is not None:
                    self._files[index] = tuple(map(parse_host, hosts))

    def _file_hosts(self, index: Index) -> list[str] | None:
        def ask() -> list[str] | None:
            from pytest_retort.network.index_files import file_hosts

            hosts = file_hosts(index, self._upstream, public=not self._is_own)
            if hosts is None:
                return None
            # Only an index on this machine may send a box to this machine.
            return [str(h) for h in hosts if _is_on_loopback(index) or h.name not in LOOPBACK]

        name = digest(index.kind, index.url, self._is_own)
        return ask() if _is_on_loopback(index) else _remembered(name, ask)


def _is_on_loopback(index: Index) -> bool:
    return (host := host_of(index.url)) is not None and host.name in LOOPBACK


def _tools_place(sandbox: Sandbox, spec: BoxSpec) -> Mapping[str, object]:
    """What decides which tools a box finds."""
    tools = ("python3", "npm", "yarn", "go", "cargo", "mvn", "dotnet", "rebar3", "apt-get")
    image = (
        [] if isinstance(sandbox, Bubblewrap) else [spec.settings.image, spec.settings.base_image]
    )
    return {"sandbox": sandbox.name, "image": image, "tools": list(map(shutil.which, tools))}


def _folder() -> Path:
    folder = cache_root() / "indexes"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _remembered(name: str, find: Callable[[], list[str] | None]) -> list[str] | None:
    """For a day, among all cells and workers."""
    from filelock import FileLock

    file = _folder() / f"{name}.json"
    with FileLock(f"{file}.lock"):
        with suppress(OSError, ValueError):
            if time.time() - file.stat().st_mtime < KEPT_SECONDS:
                return list(json.loads(file.read_text()))
        if found := find():
            file.write_text(json.dumps(found))
        return found
