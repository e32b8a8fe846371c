"""results.db: an index of the run folders, which can always be built again from them."""

from __future__ import annotations

import json
import sqlite3
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from pytest_retort.agents.logs.credit import rechecked
from pytest_retort.errors import BadInput, BenchError, Place
from pytest_retort.store import migrations, rows
from pytest_retort.store.connection import Tell, can_write, connect, explain, in_memory, version_of
from pytest_retort.store.folder import RUNS, RunFolder, read_score, run_folders
from pytest_retort.values.run import Run

DATABASE = "results.db"
BATCH = 500  # folders in one transaction: others wait while it lasts
WRITER_WAIT_SECONDS = 120  # for a lock, once open: giving up would stop the running agents


def _to_stderr(line: str) -> None:
    print(f"retort: {line}", file=sys.stderr, flush=True)


class Store:
    """One results folder. Safe to share between threads, and to open from several processes.

    Without `create`, a folder with no results reads as empty and nothing is made. Where the
    folder is read-only, or with `read_only`, `sync` and migrations act on a copy in memory.
    """

    def __init__(
        self,
        results_dir: Path,
        *,
        create: bool = False,
        read_only: bool = False,
        tell: Tell = _to_stderr,
    ) -> None:
        self._read_only = read_only
        self.results_dir = Path(results_dir).absolute()
        self.path = self.results_dir / DATABASE
        self.unreadable: list[str] = []  # why the last `sync` left out each folder that it did
        self._lock = threading.RLock()
        if create:
            self._make_folder()
        is_new = not self.path.exists()
        wanted = create or (self.results_dir / RUNS).is_dir()
        self._in_memory = is_new and not (wanted and self._may_write())
        with self._guarded():
            self._connection = in_memory() if self._in_memory else connect(self.path, tell)
            if version_of(self._connection) < len(migrations.MIGRATIONS):
                with self._transaction() as database:
                    migrations.migrate(database)
        if create:
            self._connection.wait_seconds = WRITER_WAIT_SECONDS
        if is_new:
            self.sync()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def ingest(self, folder: RunFolder) -> Run:
        """Bring the folder's row up to date, and return it."""
        with self._transaction() as database:
            _write(database, [_read(folder)])
        return self.run(folder.path.name)

    def sync(self) -> int:
        """Ingest the folders that are new or changed, and return how many there were."""
        stamps = self.stamps()
        stale = [
            folder
            for folder in run_folders(self.results_dir)
            if folder.stamp() not in (None, stamps.get(folder.path.name))
        ]
        self.unreadable = []
        for start in range(0, len(stale), BATCH):
            with self._transaction() as database:
                _write(database, list(self._read_readable(stale[start : start + BATCH])))
        return len(stale) - len(self.unreadable)

    def stamps(self) -> dict[str, str]:
        """By run, the state of its folder when it was last read."""
        with self._guarded():
            return dict(self._connection.execute("SELECT id, stamp FROM launches"))

    def runs(
        self,
        experiment: str | None = None,
        session: str | None = None,
        task: str | None = None,
        status: str | None = None,
    ) -> list[Run]:
        """Oldest first."""
        given = {"experiment": experiment, "session": session, "task": task, "status": status}
        return self._select({name: value for name, value in given.items() if value is not None})

    def run(self, id: str) -> Run:
        """The run with this id or folder, or the only one whose id starts or ends so."""
        id = Path(id).name or id
        if exact := self._select({"id": id}):
            return exact[0]
        with self._guarded():
            ids = [known for (known,) in self._connection.execute("SELECT id FROM launches")]
        matches = sorted(known for known in ids if known.startswith(id) or known.endswith(id))
        if len(matches) == 1:
            return self.run(matches[0])
        if matches:
            raise BadInput(
                f"{len(matches)} runs match {id!r}, among them {', '.join(matches[:5])}.",
                cure="Give more of the id.",
            )
        raise BadInput(
            f"There is no run {id!r} in {self.results_dir}.", cure="`retort show` lists the runs."
        )

    def _select(self, wanted: dict[str, str]) -> list[Run]:
        condition = " AND ".join(f"{name} = :{name}" for name in wanted) or "1"
        query = f"SELECT {', '.join(rows.COLUMNS)} FROM runs WHERE {condition}"
        with self._guarded():
            runs = rows.runs_from(self._connection.execute(query, wanted), self.results_dir / RUNS)
        return sorted(runs, key=lambda run: (run.started_at or "", run.launch, run.id))

    def _read_readable(self, folders: list[RunFolder]) -> Iterator[Rows]:
        for folder in folders:
            try:
                yield _read(folder)
            except BadInput as error:
                self.unreadable.append(str(error))

    def _may_write(self) -> bool:
        return not self._read_only and can_write(self.path)

    def _make_folder(self) -> None:
        try:
            is_new = not self.results_dir.exists()
            self.results_dir.mkdir(parents=True, exist_ok=True)
            if is_new and self.results_dir.name.startswith("."):
                (self.results_dir / ".gitignore").write_text("*\n")
        except OSError as error:
            raise BenchError(f"Cannot create {self.results_dir}: {error.strerror}.") from error
        if not can_write(self.path):
            raise BenchError(f"Cannot write {self.path}. Choose another results folder.")

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.Error as error:
                raise explain(error, self.path) from error

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        """Takes every lock at once: what is read inside stays true, and the commit never waits."""
        with self._guarded():
            if not self._in_memory and not self._may_write():
                on_disk = self._connection
                self._connection, self._in_memory = in_memory(on_disk), True
                on_disk.close()
            self._connection.execute("BEGIN EXCLUSIVE")
            with self._connection:
                yield self._connection


Rows = dict[str, list[rows.Row]]  # by table


def _read(folder: RunFolder) -> Rows:
    stamp = folder.stamp()  # first, so that a write during the reading is seen by the next sync
    launch = rechecked(folder.launch(), folder.log, folder.trajectory)
    if launch.id != folder.path.name:
        raise BadInput(
            f"This is the record of run {launch.id!r}.",
            cure="Give its folder that name.",
            place=Place(folder.record),
        )
    scores = {path.stem: read_score(path) for path in folder.score_files()}
    has_log = folder.log.exists() or folder.trajectory.exists()
    return {
        "launches": [rows.launch_row(launch) | {"has_log": has_log, "stamp": stamp}],
        "scores": [rows.score_row(launch, name, score) for name, score in scores.items()],
        "requirement_results": [
            row
            for name, score in scores.items()
            for row in rows.requirement_rows(launch, name, score)
        ],
    }


def _write(database: sqlite3.Connection, folders: list[Rows]) -> None:
    for table in ("launches", "scores", "requirement_results"):
        for row in (row for folder in folders for row in folder[table]):
            columns, marks = ", ".join(row), ", ".join("?" * len(row))
            values = list(map(_stored, row.values()))
            database.execute(f"REPLACE INTO {table} ({columns}) VALUES ({marks})", values)


def _stored(value: object) -> object:
    is_nested = isinstance(value, dict | list | tuple)
    return json.dumps(value, ensure_ascii=False) if is_nested else value
