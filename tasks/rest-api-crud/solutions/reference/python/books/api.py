"""From a request to a status and a body, with no socket in sight."""

import re
from urllib.parse import parse_qsl, urlsplit

from books.store import Store
from books.validation import InvalidBook, parse_book

Answer = tuple[int, object]
NOT_FOUND = 404, {"error": "not found"}
NOT_ALLOWED = 405, {"error": "method not allowed"}


def answer(store: Store, method: str, target: str, body: bytes) -> Answer:
    url = urlsplit(target)
    try:
        if url.path == "/health":
            return (200, {"status": "ok"}) if method == "GET" else NOT_ALLOWED
        if url.path == "/books":
            return _collection(store, method, dict(parse_qsl(url.query)), body)
        if match := re.fullmatch(r"/books/([0-9]{1,18})", url.path):
            return _single(store, method, int(match[1]), body)
    except InvalidBook as error:
        return 400, {"error": str(error)}
    return NOT_FOUND


def _collection(store: Store, method: str, query: dict[str, str], body: bytes) -> Answer:
    if method == "GET":
        return 200, store.find(query.get("author"))
    if method == "POST":
        return 201, store.add(parse_book(body))
    return NOT_ALLOWED


def _single(store: Store, method: str, book_id: int, body: bytes) -> Answer:
    if method == "DELETE":
        return (204, None) if store.delete(book_id) else NOT_FOUND
    if method == "GET":
        book = store.get(book_id)
    elif method == "PUT":
        book = store.update(book_id, parse_book(body))
    else:
        return NOT_ALLOWED
    return (200, book) if book else NOT_FOUND
