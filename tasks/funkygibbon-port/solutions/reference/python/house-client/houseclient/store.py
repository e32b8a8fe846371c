"""The durable local copy: entities, relationships, unsent edits and the watermark."""

import json
import sqlite3
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .versions import Entity, supersedes

Change = dict[str, Any]
Relationship = dict[str, Any]

SCHEMA = """
CREATE TABLE IF NOT EXISTS entities (id TEXT PRIMARY KEY NOT NULL, body TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS relationships (id TEXT PRIMARY KEY NOT NULL, body TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS outbox (number INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS state (name TEXT PRIMARY KEY, value TEXT NOT NULL);
"""
ENTITY_FIELDS = {"id", "version", "entity_type", "name", "content", "parent_versions"}
RELATIONSHIP_FIELDS = {"id", "from_entity_id", "to_entity_id", "relationship_type"}


class Store:
    """Shared by the tools and the sync thread."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = threading.Lock()
        self._db = sqlite3.connect(folder / "house.db", check_same_thread=False)
        self._db.executescript(SCHEMA)
        with self._transaction() as db:
            db.execute("INSERT OR IGNORE INTO state VALUES ('device_id', ?)", [str(uuid.uuid4())])

    def state(self, name: str) -> str | None:
        with self._transaction() as db:
            row = db.execute("SELECT value FROM state WHERE name = ?", [name]).fetchone()
        return row[0] if row else None

    def contents(self) -> tuple[list[Entity], list[Relationship]]:
        """The latest version of each entity, tombstones too, and every relationship."""
        with self._transaction() as db:
            entities = db.execute("SELECT body FROM entities").fetchall()
            links = db.execute("SELECT body FROM relationships").fetchall()
        return [json.loads(body) for (body,) in entities], [json.loads(body) for (body,) in links]

    def outbox(self) -> dict[int, Change]:
        with self._transaction() as db:
            rows = db.execute("SELECT number, body FROM outbox ORDER BY number").fetchall()
        return {number: json.loads(body) for number, body in rows}

    def edit(self, change: Change) -> None:
        """Apply a local edit, and keep it for the server."""
        with self._transaction() as db:
            self._apply([change])
            db.execute("INSERT INTO outbox (body) VALUES (?)", [json.dumps(change)])

    def take_reply(self, changes: list[Change], server_time: str, sent: list[int]) -> None:
        """All or nothing: a broken change leaves the watermark and the outbox as they were."""
        with self._transaction() as db:
            self._apply(changes)
            db.executemany("DELETE FROM outbox WHERE number = ?", [[number] for number in sent])
            db.execute("REPLACE INTO state VALUES ('watermark', ?)", [server_time])

    def _apply(self, changes: list[Change]) -> None:
        entities = [change["entity"] for change in changes if change.get("entity")]
        for entity in sorted(entities, key=lambda entity: entity.get("version", "")):
            _require(ENTITY_FIELDS, entity)
            query = "SELECT body FROM entities WHERE id = ?"
            held = self._db.execute(query, [entity["id"]]).fetchone()
            if held is None or supersedes(entity, json.loads(held[0])):
                row = [entity["id"], json.dumps(entity)]
                self._db.execute("REPLACE INTO entities VALUES (?, ?)", row)
        for change in changes:
            for link in change.get("relationships") or []:
                _require(RELATIONSHIP_FIELDS, link)
                row = [link["id"], json.dumps(link)]
                self._db.execute("REPLACE INTO relationships VALUES (?, ?)", row)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._db:
            yield self._db


def _require(fields: set[str], record: dict[str, Any]) -> None:
    if missing := fields - record.keys():
        raise ValueError(f"a change lacks {', '.join(sorted(missing))}")
