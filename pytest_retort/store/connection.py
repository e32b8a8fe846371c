"""Opens results.db, refusing one that is foreign, damaged or newer before anything is written."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from pytest_retort.errors import BadInput, BenchError, Place, RetortError
from pytest_retort.store import migrations

LOCK_WAIT_SECONDS = 20
QUIET_SECONDS = 2  # of that wait, before the user is told of it

Tell = Callable[[str], None]


class Connection(sqlite3.Connection):
    """Says so when it waits for a lock, and can be interrupted meanwhile."""

    wait_seconds: float = LOCK_WAIT_SECONDS
    tell: Tell | None = None

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        deadline, tell = time.monotonic() + self.wait_seconds, self.tell
        while True:
            try:
                return super().execute(sql, parameters)
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
            if tell:
                tell(f"is locked by another program. Waiting up to {self.wait_seconds:g} s.")
                tell = None


def connect(path: Path, tell: Tell) -> Connection:
    """A connection that starts no transaction by itself. A missing file is created empty.

    The journal stays in SQLite's default mode: WAL needs a writable, local folder even to read.
    """
    _refuse_foreign(path)
    mode = "rwc" if can_write(path) else "ro"
    connection = _open(f"{path.absolute().as_uri()}?mode={mode}")
    connection.tell = lambda what: tell(f"{path} {what}")
    try:
        _refuse_unusable(connection, path)
    except BaseException:
        connection.close()
        raise
    return connection


def in_memory(source: sqlite3.Connection | None = None) -> Connection:
    copy = _open(":memory:")
    if source:
        source.backup(copy)
    return copy


def can_write(path: Path) -> bool:
    return os.access(path.parent, os.W_OK) and (not path.exists() or os.access(path, os.W_OK))


def version_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def explain(error: sqlite3.Error, path: Path) -> RetortError:
    """Whose fault an error of SQLite's is."""
    code = _code(error)
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
        return _damaged(path, str(error))
    cure = " Close the program that holds it, and try again." if code == sqlite3.SQLITE_BUSY else ""
    return BenchError(
        f"Cannot use {path}: {error}.{cure} Earlier rows are safe, and any run that it lacks "
        "is added from its folder the next time."
    )


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _open(address: str) -> Connection:
    return Connection(
        address, uri=True, timeout=QUIET_SECONDS, isolation_level=None, check_same_thread=False
    )


def _refuse_foreign(path: Path) -> None:
    """Look without locks: an ordinary connection would checkpoint another program's WAL."""
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        with closing(_open(f"{path.absolute().as_uri()}?immutable=1")) as connection:
            (application,) = connection.execute("PRAGMA application_id").fetchone()
    except sqlite3.DatabaseError:
        return  # damaged, or being written just now: the look under a lock tells which
    if application != migrations.APPLICATION_ID:
        raise BadInput(
            "This database is not pytest-retort's, and was left untouched.",
            cure="Choose another results folder. `retort import` reads adrianco/retort's.",
            place=Place(path),
        )


def _refuse_unusable(connection: sqlite3.Connection, path: Path) -> None:
    version, known = version_of(connection), len(migrations.MIGRATIONS)
    if version > known:
        raise BadInput(
            f"This database has format {version}, newer than the {known} that this version "
            "reads, and was left untouched.",
            cure="Upgrade pytest-retort.",
            place=Place(path),
        )
    (finding,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    if finding != "ok":
        raise _damaged(path, finding.splitlines()[-1])


def _damaged(path: Path, why: str) -> BadInput:
    return BadInput(
        f"This database is damaged or is no database ({why}), and was left untouched.",
        cure="Move it away: the next command builds it again from the run folders.",
        place=Place(path),
    )
