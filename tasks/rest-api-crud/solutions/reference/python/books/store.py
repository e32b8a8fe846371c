"""The books, in SQLite."""

import sqlite3
import threading
from pathlib import Path

SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS books (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    title TEXT NOT NULL,
    author TEXT NOT NULL,
    year INTEGER,
    isbn TEXT
);
"""


class Store:
    """Safe to share between threads. A method gives None for a book that does not exist."""

    def __init__(self, folder: Path) -> None:
        self._lock = threading.Lock()
        self._db = sqlite3.connect(folder / "books.db", check_same_thread=False)
        self._db.row_factory = sqlite3.Row
        self._db.executescript(SCHEMA)

    def add(self, book: dict) -> dict | None:
        return self._one(
            "INSERT INTO books (title, author, year, isbn)"
            " VALUES (:title, :author, :year, :isbn) RETURNING *",
            book,
        )

    def find(self, author: str | None = None) -> list[dict]:
        if author is None:
            return self._all("SELECT * FROM books ORDER BY id", {})
        return self._all("SELECT * FROM books WHERE author = :name ORDER BY id", {"name": author})

    def get(self, book_id: int) -> dict | None:
        return self._one("SELECT * FROM books WHERE id = :id", {"id": book_id})

    def update(self, book_id: int, book: dict) -> dict | None:
        return self._one(
            "UPDATE books SET title = :title, author = :author, year = :year, isbn = :isbn"
            " WHERE id = :id RETURNING *",
            {**book, "id": book_id},
        )

    def delete(self, book_id: int) -> dict | None:
        return self._one("DELETE FROM books WHERE id = :id RETURNING *", {"id": book_id})

    def _one(self, sql: str, values: dict) -> dict | None:
        return next(iter(self._all(sql, values)), None)

    def _all(self, sql: str, values: dict) -> list[dict]:
        with self._lock, self._db:
            return [dict(row) for row in self._db.execute(sql, values)]
