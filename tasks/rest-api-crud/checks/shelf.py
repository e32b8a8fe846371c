"""Books to send, and ways to read the answers that allow for any envelope and any kind of id."""

import itertools

FIELDS = ("title", "author", "year", "isbn")


class Shelf:
    def __init__(self, http):
        self._http = http
        self._numbers = itertools.count(1)

    def draft(self, **fields):
        """A book like no other: some services refuse a second title or ISBN, or an invalid one."""
        number = next(self._numbers)
        return {
            "title": f"Tide Tables, Volume {number}",
            "author": "Maren Holloway",
            "year": 1950 + number % 50,
            "isbn": isbn13(number),
            **fields,
        }

    def add(self, **fields):
        draft = self.draft(**fields)
        response = self._http.post("/books", json=draft)
        assert response.status_code in (200, 201), "status 201 for a valid book"
        return {"id": book_in(response)["id"], **draft}

    def read(self, book):
        response = self._http.get(path_of(book))
        assert response.status_code == 200, "status 200 for a book that exists"
        return essentials(book_in(response))

    def listed(self, path="/books"):
        response = self._http.get(path)
        assert response.status_code == 200, "status 200 for a list"
        return [essentials(book) for book in list_in(response)]


def path_of(book):
    return f"/books/{book['id']}"


def essentials(book):
    return {name: book.get(name) for name in ("id", *FIELDS)}


def book_in(response):
    books = [part for part in parts(response.json()) if isinstance(part, dict) and "title" in part]
    assert books, "a book in the body"
    assert books[0].get("id") is not None, "a book with an id"
    return books[0]


def list_in(response):
    lists = [part for part in parts(response.json()) if isinstance(part, list)]
    assert lists, "a list in the body"
    of_books = [found for found in lists if found and isinstance(found[0], dict)]
    return next((found for found in of_books if "title" in found[0]), [])


def parts(body):
    """The body, and whatever objects wrap in it."""
    yield body
    if isinstance(body, dict):
        for value in body.values():
            yield from parts(value)


def isbn13(number):
    digits = f"978030{number:06d}"
    total = sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(digits))
    return digits + str(-total % 10)
