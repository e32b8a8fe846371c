"""What makes a request's body a book."""

import json


class InvalidBook(ValueError):
    pass


def parse_book(body: bytes) -> dict:
    try:
        given = json.loads(body)
    except ValueError:
        raise InvalidBook("the body must be JSON") from None
    if not isinstance(given, dict):
        raise InvalidBook("the body must be an object")
    book = {name: given.get(name) for name in ("title", "author", "year", "isbn")}
    for name in ("title", "author"):
        if not isinstance(book[name], str) or not book[name].strip():
            raise InvalidBook(f"{name} is required")
    year = book["year"]
    if year is not None and (type(year) is not int or abs(year) > 9999):
        raise InvalidBook("year must be an integer of at most four digits")
    if not isinstance(book["isbn"], str | None):
        raise InvalidBook("isbn must be text")
    return book
