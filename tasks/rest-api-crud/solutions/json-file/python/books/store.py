"""The books, in a JSON file."""

import json
from pathlib import Path


class Store:
    def __init__(self, folder: Path) -> None:
        self._file = folder / "books.db"
        self._books = json.loads(self._file.read_text()) if self._file.exists() else []

    def add(self, book: dict) -> dict | None:
        self._books.append(None)
        return self._put(len(self._books), {"id": len(self._books), **book})

    def find(self, author: str | None = None) -> list[dict]:
        return [book for book in self._books if book and author in (None, book["author"])]

    def get(self, book_id: int) -> dict | None:
        return self._books[book_id - 1] if 0 < book_id <= len(self._books) else None

    def update(self, book_id: int, book: dict) -> dict | None:
        return self.get(book_id) and self._put(book_id, {"id": book_id, **book})

    def delete(self, book_id: int) -> dict | None:
        if book := self.get(book_id):
            self._put(book_id, None)
        return book

    def _put(self, book_id: int, book: dict | None) -> dict | None:
        self._books[book_id - 1] = book
        self._file.write_text(json.dumps(self._books))
        return book
